// A fixture is what a release stored, and is never edited. A new format gets a new one beside it.
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { runRepo } from '../../../src/index.js';
import { read, tempFolder } from '../../helpers/files.js';
import { git } from '../../helpers/git.js';
import { pawl } from '../../helpers/pawl.js';
import { inspect } from '../../helpers/scenario.js';

/** One finished round, and a second that was stopped in its tournament. */
function formatOne() {
  const fixture = fileURLToPath(new URL('fixtures/format-1', import.meta.url));
  const s = inspect(tempFolder());
  git(s.repo, 'init', '-q', '-b', 'trunk');
  execFileSync('git', ['fast-import', '--quiet'], {
    cwd: s.repo,
    input: readFileSync(join(fixture, 'repository.fast-export')),
  });
  git(s.repo, 'reset', '-q', '--hard');
  cpSync(join(fixture, 'root'), s.root, { recursive: true });
  return s;
}

test('a root of format 1 is read in full, and its interrupted round goes on with no call repeated', async () => {
  const s = formatOne();
  const json = async (...args) => (await pawl([...args, '--json'], { cwd: s.repo })).json();
  expect(await json('status')).toMatchObject({ iterations: 1, baseline_score: 300, best_score: 295, cost_usd: 0.16 });
  expect((await pawl(['show', '1', '3'], { cwd: s.repo })).stdout).toMatch(/Idea 1\.3.*regression.*\+101/s);
  const summary = await runRepo({ repo: s.repo, rounds: 1, consent: () => true });
  expect(summary).toMatchObject({ iterations: 2, baseline_score: 300, best_score: 290, gain: 10, cost_usd: 0.16 });
  expect([s.merges().length, s.json('tracking/raw_data.json').length]).toEqual([4, 6]);
  expect((await pawl(['report'], { cwd: s.repo })).code).toBe(0);
  expect(read(s.root, 'tracking/report.html')).toMatch(/Idea 1\.1/);
});

test('a root of format 1 survives `git clean` once any command has opened it', async () => {
  const s = formatOne();
  expect(await pawl(['status'], { cwd: s.repo })).toMatchObject({ code: 0, stderr: '' });
  git(s.repo, 'clean', '-xfd');
  const summary = await runRepo({ repo: s.repo, rounds: 1, consent: () => true });
  expect(summary).toMatchObject({ iterations: 2, best_score: 290, cost_usd: 0.16 });
});

test('a file of a newer format is refused by name', async () => {
  const s = formatOne();
  const names = [
    'config/settings.json',
    'state/agent-settings.json',
    'state/current_round.json',
    'state/calls/ledger.jsonl',
    'state/iteration_history/round_1.json',
    'tracking/baseline.json',
  ];
  for (const path of names.map((name) => join(s.root, name))) {
    const whole = read(path);
    writeFileSync(
      path,
      whole.replace(/("format_version": ?)1/, (_, key) => `${key}2`),
    );
    await expect(runRepo({ repo: s.repo, consent: () => true })).rejects.toThrow(`${path} has format version 2`);
    writeFileSync(path, whole);
  }
});
