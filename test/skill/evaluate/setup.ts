import { join } from 'node:path';
import { stringify } from 'yaml';
import { openAgentSession } from '../../../src/skill/agent-session.js';
import { evaluateEdit } from '../../../src/skill/evaluate/evaluate.js';
import { loadSuite } from '../../../src/skill/suite/suite.js';
import { read, tempFolder } from '../../helpers/files.js';

export const SKILL = '---\nname: tidy\ndescription: Tidies tables.\n---\n\n# Tidy\n\nKeep the header.\n';

/** Tasks t1, t2, … that pass when the answer has "right". `extra` maps an id to more fields. */
export const tasksOf = (count, extra = {}) =>
  Array.from({ length: count }, (_, index) => `t${index + 1}`).map((id) => ({
    id,
    prompt: `Do ${id}`,
    judge: { type: 'contains', expected: ['right'] },
    ...extra[id],
  }));

/** A skill task's answer, right when `passes(skillText, taskId)`. */
export const answering =
  (passes) =>
  ({ context }) => ({ output: { text: passes(context.skill_text ?? '', context.task_id) ? 'Right.' : 'Nope.' } });

/** A skill in a new folder, with the real agent client around a scripted agent. */
export async function setUp({ tasks = undefined, files = {}, reply, maxCalls = 1000, ...options }) {
  const suite = tasks ? { 'tidy/task_suite.yaml': stringify({ tasks }) } : {};
  const top = tempFolder({ 'tidy/SKILL.md': SKILL, ...suite, ...files });
  const skill = join(top, 'tidy');
  const requests = [];
  const call = async (request) => {
    requests.push(request);
    return { usage: { cost_usd: 0.01 }, ...reply(request) };
  };
  const agent = { name: 'scripted', call };
  let commands = 0;
  const openSession = () =>
    openAgentSession({
      agent,
      folder: join(top, `.state/run${commands++ || ''}`),
      maxCostUsd: 25,
      maxCalls,
      onEvent() {},
    });
  const session = await openSession();
  const evaluator = {
    skill,
    suite: loadSuite(skill),
    stateRoot: join(top, '.state'),
    session,
    allowCommands: true,
    ...options,
  };
  const edit = (after, name = 'SKILL.md') => {
    const changes = [{ file: join(skill, name), before: read(skill, name), after }];
    return evaluateEdit(evaluator, { changes, tried: 4 });
  };
  /** What follows belongs to another command. */
  const nextCommand = async () => {
    requests.length = 0;
    evaluator.session = await openSession();
  };
  return { top, skill, evaluator, requests, edit, nextCommand };
}
