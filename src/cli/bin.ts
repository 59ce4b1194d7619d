#!/usr/bin/env node
import { load } from './compiled.js';

const { fileURLToPath } = process.getBuiltinModule('node:url');
const { main } = load(fileURLToPath(new URL('command/main.cjs', import.meta.url))) as typeof import('./main.js');
await main(process.argv.slice(2));
