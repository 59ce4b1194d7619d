import { expect, test } from 'vitest';
import { commitMessage } from '../../../src/repo/finish/commit-message.js';

const settings = {
  benchmark_command: 'node bench.js',
  benchmark_direction: 'lower_is_better',
  primary_metric: 'primary',
};
const messageOf = (attempt, weighed = { gain: null }) =>
  commitMessage(
    { attempts: [{ plan_id: 'round_1_planner_a', ...attempt }], hypothesis: '' },
    weighed,
    { final_score: 0.05, unit: 's' },
    settings,
  );

test('a long hypothesis gives its first clause as the subject, and the measurement follows', () => {
  const hypothesis =
    'Cache the parsed templates in a map, so that each page no longer parses every template that it includes again.';
  expect(messageOf({ hypothesis }, { gain: 0.02, interval: [0.018, 0.0221], finding: 'pays' })).toBe(
    `Cache the parsed templates in a map

Cache the parsed templates in a map, so that each page no longer parses
every template that it includes again.

Measured with \`node bench.js\`. The score is 50 ms with this change and
70 ms without it (lower is better). The gain's 95% interval is 18 ms to
22.1 ms.`,
  );
});

test('a gain that the final check did not confirm is not claimed', () => {
  expect(messageOf({ hypothesis: 'Inline it.' }, { gain: 0.001, interval: [-0.001, 0.003], finding: 'unclear' })).toBe(
    'Inline it\n\n`node bench.js` shows no clear gain from this change alone.',
  );
});

test("the tuner's change lists its constants", () => {
  expect(messageOf({ plan_id: 'round_1_tuner', hypothesis: 'BLOCK 64 → 128, RATE 0.1 → 0.02' })).toBe(
    'Tune BLOCK and RATE\n\n- BLOCK 64 -> 128\n- RATE 0.1 -> 0.02',
  );
});

test("an agent's text cannot sign for anyone, close an issue or turn CI off", () => {
  const commit_message =
    'perf: skip it [skip ci]\n\nFixes #12.\u001b[2J\n\nSigned-off-by: Other <o@example.invalid>\nCo-authored-by: X';
  expect(messageOf({ commit_message })).toBe('perf: skip it (skip ci)\n\nFixes issue #12.');
});
