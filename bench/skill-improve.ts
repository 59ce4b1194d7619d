// How long `pawl skill improve` takes on one skill with no model, against starting Node and doing nothing.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { median } from '../src/stats/summary.js';

const TARGET = 4;
const RUNS = Number(process.argv[2] ?? 30);

const top = mkdtempSync(join(tmpdir(), 'pawl-bench-'));
// NODE_EXTRA_CA_CERTS and its like slow every start of Node, which would flatter the ratio.
const env = { HOME: top, XDG_STATE_HOME: join(top, 'user') };

function milliseconds(args: string[], cwd: string): number {
  const start = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { cwd, env, encoding: 'utf8' });
  if (status !== 0) throw new Error(stderr);
  return performance.now() - start;
}

const improve = [resolve('dist/pawl.cjs'), 'skill', 'improve', 'release-notes'];
const times: Record<'node' | 'nothing to repair' | 'one repair' | 'three repairs', number[]> = {
  node: [],
  'nothing to repair': [],
  'one repair': [],
  'three repairs': [],
};
for (let run = 0; run < RUNS; run++) {
  const cwd = join(top, String(run));
  cpSync('examples/release-notes', join(cwd, 'release-notes'), { recursive: true });
  times.node.push(milliseconds(['-e', '0'], cwd));
  times['three repairs'].push(milliseconds(improve, cwd));
  times['nothing to repair'].push(milliseconds(improve, cwd));
  const file = join(cwd, 'release-notes/SKILL.md');
  const repaired = readFileSync(file, 'utf8');
  rmSync(join(cwd, '.state'), { recursive: true });
  writeFileSync(file, repaired.replace(/^description: "(.*)"$/m, 'description: $1'));
  times['one repair'].push(milliseconds(improve, cwd));
  if (!repaired.endsWith('```\n') || !existsSync(join(cwd, '.state'))) throw new Error('Not repaired.');
}
rmSync(top, { recursive: true });

console.log(`Medians of ${RUNS} interleaved runs. Target: at most ${TARGET} times node -e 0.`);
for (const [name, values] of Object.entries(times)) {
  const ratio = median(values) / median(times.node);
  console.log(`${name.padEnd(18)} ${median(values).toFixed(0).padStart(5)} ms  ${ratio.toFixed(2)}x`);
  if (ratio > TARGET) process.exitCode = 1;
}
