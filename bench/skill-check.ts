// The CPU time of `pawl skill check` on ten times the skills, and on hostile files.
// Usage: npm run bench -- skill-check FOLDER
import { spawnSync } from 'node:child_process';
import { closeSync, cpSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { median } from '../src/stats/summary.js';
import { HOSTILE } from './skill-check/hostile.js';

const TARGETS = { tenfold: 11, hostileSeconds: 5 };
const REPEATS = 5;

const [corpus] = process.argv.slice(2).map((path) => resolve(path));
if (!corpus) {
  console.error('Usage: npm run bench -- skill-check FOLDER ');
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), 'pawl-bench-'));
const pawl = (path: string): string[] => [resolve('dist/pawl.cjs'), 'skill', 'check', path, '--json'];
try {
  for (let copy = 0; copy < 10; copy++)
    cpSync(corpus, join(scratch, 'ten', String(copy)), { recursive: true, verbatimSymlinks: true });
  const one = join(scratch, 'ten', '0');
  const runs = Array.from({ length: REPEATS }, () => run(pawl(one)));
  const ours = median(runs.map(({ seconds }) => seconds));
  const ten = run(pawl(join(scratch, 'ten')));
  const counted = runs[0]?.output.skills?.length;
  console.log(`${ours.toFixed(2)} s for ${counted} skills.`);
  report(`${ten.output.skills?.length} skills against ${counted}`, ten.seconds / ours, TARGETS.tenfold);
  report('Seconds for the slowest hostile file', slowestHostile(), TARGETS.hostileSeconds);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

interface Output {
  skills?: { findings: { rule: string }[] }[];
}

/** Runs a Node program, and gives its user and system time as the shell counts them. Output that is not JSON throws. */
function run(argv: string[]): { seconds: number; output: Output } {
  const file = join(scratch, 'output.json');
  const descriptor = openSync(file, 'w');
  const { stderr } = spawnSync('bash', ['-c', 'TIMEFORMAT="%U %S"; time "$@"', 'bash', process.execPath, ...argv], {
    cwd: scratch,
    env: { PATH: process.env.PATH, HOME: scratch, LC_ALL: 'C' },
    stdio: ['ignore', descriptor, 'pipe'],
    encoding: 'utf8',
  });
  closeSync(descriptor);
  const [user = Number.NaN, system = Number.NaN] = stderr.trim().split(/\s+/).slice(-2).map(Number);
  return { seconds: user + system, output: JSON.parse(readFileSync(file, 'utf8')) as Output };
}

function slowestHostile(): number {
  const folder = join(scratch, 'demo');
  mkdirSync(folder);
  writeFileSync(join(folder, 'notes.md'), 'Notes.\n');
  const times = Object.entries(HOSTILE).map(([name, text]) => {
    writeFileSync(join(folder, 'SKILL.md'), text());
    const { seconds, output } = run(pawl(folder));
    const rules = new Set(output.skills?.[0]?.findings.map(({ rule }) => rule));
    console.log(`  ${seconds.toFixed(2)} s  ${name}: ${[...rules].join(', ')}`);
    return seconds;
  });
  return Math.max(...times);
}

function report(what: string, value: number, target: number): void {
  const met = value <= target;
  console.log(`${what}: ${value.toFixed(2)} (target: at most ${target})${met ? '' : ' MISSED'}`);
  if (!met) process.exitCode = 1;
}
