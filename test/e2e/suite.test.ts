import { expect, test } from 'vitest';
import { read } from '../helpers/files.js';
import { pawl } from '../helpers/pawl.js';
import { BRANCH, scenario } from '../helpers/scenario.js';

const BENCH =
  'for f in a b c; do echo "Benchmark_$f-4 1000 $(cat $f.txt)0 ns/op 96 B/op $(cat $f.txt) allocs/op"; done; echo PASS\n';
const LEAN = { workflow: 'lean', number_of_agents: 1 };
const halve = { entrant: ({ add }) => add('a.txt', -50) };

test('the table of the cases is in compare, show, the page, the pull request and the prompts', async () => {
  const s = await scenario({ files: { 'bench.sh': BENCH }, settings: LEAN });
  const cwd = s.repo;
  await s.run(halve);
  await s.run({ entrant: ({ add }) => add('b.txt', 1) });
  const compare = ['compare', 'trunk', BRANCH, '--benchmark', 'sh bench.sh'];
  const finished = (await pawl(['finish', '--json'], { cwd })).json();
  const texts = [
    (await pawl(compare, { cwd })).stdout,
    (await pawl(['show', '1'], { cwd })).stdout,
    read((await pawl(['report', '--json'], { cwd })).json().report),
    read(finished.description),
    s.calls('auditor')[0].prompt,
    s.calls('entrant')[1].prompt,
  ];
  for (const text of texts) {
    expect(text).toMatch(/Benchmark\\?_a.*1 µs.*500 ns.*0\.500×.*better.*100 → 50/);
    expect(text).not.toMatch(/0\.00000\d|\de-[67]/);
  }
  const row = {
    name: 'Benchmark_a',
    a: 1e-6,
    b: 5e-7,
    ratio: 0.5,
    interval: [expect.closeTo(0.5), expect.closeTo(0.5)],
    verdict: 'better',
  };
  for (const { cases } of [finished, (await pawl([...compare, '--json'], { cwd })).json()])
    expect(cases[0]).toMatchObject(row);
});

test('after the metric is changed there is one new baseline, and no prompt mixes the two scales', async () => {
  const s = await scenario({ files: { 'bench.sh': BENCH }, settings: LEAN });
  await s.run(halve);
  s.set({ primary_metric: 'Benchmark_b allocs/op' });
  const summary = await s.run({ entrant: ({ add }) => add('b.txt', -10) }, { consent: () => true, rounds: 2 });
  expect(summary).toMatchObject({ baseline_score: 100, best_score: 80, gain: 20 });
  expect(s.events.filter(({ message }) => message?.includes('new baseline'))).toHaveLength(1);
  const { prompt } = s.calls('entrant').at(-1);
  expect(prompt).toMatch(/`Benchmark_b allocs\/op`, is now 90.*judged by another score \(primary\)/s);
  expect(prompt).not.toContain('793.7 ns');
  expect((await pawl(['log'], { cwd: s.repo })).stdout).toMatch(
    /Round 1: 1 µs → 793\.7 ns.*Round 2 \(Benchmark_b allocs\/op\): 100/s,
  );
});
