import { join } from 'node:path';
import { stringify } from 'yaml';
import { readRanking } from '../../src/skill/edit/candidate-file.js';
import { openSkill } from '../../src/skill/skill.js';
import { execute } from '../../src/skill/stages/execute.js';
import { read, tempFolder, writeFiles } from './files.js';

export const TIDY = `---
name: tidy
description: Tidies tables. Use when a CSV file is messy.
---

# Tidy

## Usage

Read the whole table before changing any of it, and keep the header row exactly as it is.

## Limits

Leave a cell alone when its meaning is unclear, and tell the user which cells those were.
`;

export const append = (content) => ({ action: 'append_markdown_section', content });

/** A skill in a new folder, whose state root is beside it. Paths in `files` are relative to the skill's folder. */
export function makeSkill(text = TIDY, files = {}) {
  const top = tempFolder();
  const folder = writeFiles(join(top, 'tidy'), { 'SKILL.md': text, ...files });
  const file = join(folder, 'SKILL.md');
  return { top, folder, file, root: join(top, '.state'), text: () => read(file) };
}

/** A suite of tasks t1, t2, … that pass when the answer has "right". `extra` maps an id to more fields. */
export function suiteOf(amount, extra = {}) {
  const ids = Array.from({ length: amount }, (_, index) => `t${index + 1}`);
  const judge = { type: 'contains', expected: ['right'] };
  return {
    'task_suite.yaml': stringify({ tasks: ids.map((id) => ({ id, prompt: `Do ${id}`, judge, ...extra[id] })) }),
  };
}

/** Writes the smallest valid ranking, with ids C1, C2, …, and returns its path. */
export function writeRanking({ folder, file }, ...candidates) {
  const scored_candidates = candidates.map((fields, index) => ({
    id: `C${index + 1}`,
    recommendation: 'accept_for_execution',
    target_path: file,
    ...fields,
  }));
  const ranking = JSON.stringify({ run_id: 'run', target: { path: folder }, scored_candidates });
  return join(tempFolder({ 'ranking.json': ranking }), 'ranking.json');
}

/** Executes candidates in order. Each result has `receipt`, its `path`, and the `ranking`. */
export async function applied(skill, candidates, { force = false, ...options } = {}) {
  const ranking = readRanking(writeRanking(skill, ...candidates));
  const results = [];
  const onResult = (execution) => results.push({ ...execution, ranking });
  await execute(openSkill(skill.folder, options), ranking.candidates, { runId: ranking.run_id, force, onResult });
  return results;
}

/** A proposal that appends one section, named after `word`. */
export const proposal = (word, category = 'clarify_steps', more = {}) => ({
  title: word,
  category,
  strategy: word,
  rationale: `Try ${word}.`,
  execution_plan: append(`## ${word}\n\nMind the ${word}.`),
  ...more,
});

/** An agent that costs a cent a call. `propose(request, n)` gives its nth proposals. `passes` decides each task. */
export function scripted({ propose = () => [], passes = () => false, review = undefined }) {
  const requests = [];
  const asked = (role) => requests.filter((request) => request.role === role);
  const roles = {
    skill_proposer: (request) => ({ candidates: propose(request, asked('skill_proposer').length) }),
    skill_task: ({ context }) => ({ text: passes(context.skill_text ?? '', context.task_id) ? 'Right.' : 'Nope.' }),
    skill_reviewer: ({ context }) => review(context.reviewer),
  };
  async function call(request) {
    requests.push(request);
    return { output: await roles[request.role](request), usage: { cost_usd: 0.01 } };
  }
  return { name: 'scripted', call, requests, asked };
}
