import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { read, readJson, tempFolder } from '../helpers/files.js';
import { pawl } from '../helpers/pawl.js';

const TRANSCRIPTS = fileURLToPath(new URL('../skill/feedback/fixtures', import.meta.url));
const SKILL = '---\nname: tidy-csv\ndescription: Tidies tables.\n---\n\n# Tidy\n\nKeep the header.\n';
const SUITE = 'tasks:\n  - id: dates\n    prompt: Tidy\n    judge: {type: contains, expected: ISO}\n';
const DRAFT = JSON.stringify({
  tasks: [{ id: 'header', prompt: 'Tidy', judge: { type: 'contains', expected: ['ISO'] } }],
});
/** Drafts a suite only if it was told the feedback, and knows ISO only from the skill. */
const AGENT = `case "$(cat)" in
  *skill_suite_writer*'dropped the header'*) echo '{"output": ${DRAFT}}' ;;
  *'Use ISO'*) echo '{"output": {"text": "ISO"}}' ;;
  *) echo '{"output": {"text": "?"}}' ;;
esac`;

function project(files = {}) {
  const cwd = tempFolder({ 'tidy-csv/SKILL.md': SKILL, 'agent.sh': AGENT, ...files });
  const agent = ['--agent', `command:sh ${join(cwd, 'agent.sh')}`];
  return { cwd, agent, skill: (...args) => pawl(['skill', ...args], { cwd }) };
}

test('from transcripts to a drafted suite to a proven edit', async () => {
  const edit = { action: 'append', content: '## Dates\n\nUse ISO.' };
  const candidate = {
    id: 'C001',
    recommendation: 'accept_for_execution',
    target_path: 'SKILL.md',
    execution_plan: edit,
  };
  const ranking = { run_id: 'r', target: { path: 'tidy-csv' }, scored_candidates: [candidate] };
  const { cwd, agent, skill } = project({ 'ranking.json': JSON.stringify(ranking) });

  const feedback = await skill('feedback', '--session-dir', TRANSCRIPTS);
  expect(feedback).toMatchObject({ code: 0, stdout: `${join(cwd, '.state/feedback.jsonl')}\n` });
  expect(feedback.stderr).toMatch(/tidy-csv +2 +1 +2 +50%/);

  const suite = await skill('suite', 'tidy-csv', ...agent);
  expect(suite).toMatchObject({ code: 0, stdout: `${join(cwd, 'tidy-csv/task_suite.yaml')}\n` });
  expect(suite.stderr).toContain('feedback will be sent');

  const run = await skill('evaluate', '--input', 'ranking.json', '--candidate-id', 'C001', '--strict', ...agent);
  expect(run.code).toBe(0);
  expect(run.stderr).toMatch(/Up to \d+ calls[\s\S]*0% → 100%[\s\S]*Verdict: pass/);
  expect(readJson(run.stdout.trim())).toMatchObject({
    candidate_id: 'C001',
    evaluation: { delta: 1, model_written: true },
  });
  expect(read(cwd, 'tidy-csv/SKILL.md')).toBe(SKILL);
});

test('an agent that always exits 9 gives no score and exit 1', async () => {
  const { skill } = project({ 'tidy-csv/task_suite.yaml': SUITE });
  const run = await skill('evaluate', '--standalone', '--skill-path', 'tidy-csv', '--agent', 'command:exit 9');
  expect(run.code).toBe(1);
  expect(run.stderr).not.toContain('%');
  expect(readJson(run.stdout.trim()).evaluation).toMatchObject({ verdict: null, execution_pass_rate: null });
});

test('a broken suite exits 2 and names the task and the field', async () => {
  const { skill, agent } = project({ 'tidy-csv/task_suite.yaml': SUITE.replace('expected', 'expect') });
  const run = await skill('evaluate', '--standalone', '--skill-path', 'tidy-csv', ...agent);
  expect(run).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('task "dates", judge.expected: missing'),
  });
});
