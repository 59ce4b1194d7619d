import { command } from './command.js';
import type { Program } from './program.js';

export const PROGRAMS: ReadonlyMap<string, Program> = new Map(Object.entries({ command }));
