#!/usr/bin/env node
// Bundled as CommonJS, which spares Node the start of its ES module loader.
import { load } from './compiled.js';

const { main } = load(`${__dirname}/command/main.cjs`) as typeof import('./main.js');
void main(process.argv.slice(2));
