// Fails unless two runs give the same valid packing.
import { isDeepStrictEqual } from 'node:util';
import { runPack } from './run-pack.mjs';

if (!isDeepStrictEqual(runPack(), runPack())) throw new Error('Two runs of pack.mjs gave different packings.');
console.log('Two runs gave the same valid packing.');
