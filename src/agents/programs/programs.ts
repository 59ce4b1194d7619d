import { claude } from './claude.js';
import { codex } from './codex.js';
import { command } from './command.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';
import type { Program } from './program.js';

export const PROGRAMS: ReadonlyMap<string, Program> = new Map(
  Object.entries({ claude, codex, command, gemini, opencode }),
);
