import { rmSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import * as z from 'zod';
import type { CallResult } from '../../agents/calls/types.js';
import { deriveSeed, seededRandom, shuffled } from '../../stats/random.js';
import { isInside } from '../../system/files.js';
import { clip, oneLine } from '../../system/text.js';
import type { AgentSession, SkillCall } from '../agent-session.js';
import type { TriggerTask, WorkTask } from '../suite/suite.js';
import type { TrialFile } from '../suite/suite-files.js';
import { CRASHED } from '../verdict/outcome.js';
import { accountOf } from './account.js';
import { judgeOf } from './builtin-judges.js';
import { runSetup } from './command-judge.js';
import { askForTrial, type Evaluator, NoVerdict } from './evaluator.js';
import { installedIn } from './installed-skill.js';
import { routerPrompt, taskPrompt } from './prompts.js';
import { withResumableScratch, withScratch, writeTrialFiles } from './scratch.js';
import { filesUnder, type SkillListing, type SkillVersion } from './skill-version.js';
import { fillTaskFolder, type Snapshot, snapshotOf, type Workspace } from './task-folder.js';
import type { Trial } from './trial-cache.js';

/** A model that answers in prose has answered all the same. */
export const answerSchema = z.preprocess(
  (reply) => (typeof reply === 'string' && reply.trim() !== '' ? { text: reply } : reply),
  z.object({ text: z.string() }),
);
export const routeSchema = z.object({ skill: z.string().nullable() });
const MAX_STORED_LENGTH = 20_000;
const MACHINE_FAULT =
  /\bE(NOSPC|DQUOT|NOMEM|MFILE|NFILE)\b|No space left on device|Cannot allocate memory|fork: (retry: )?Resource temporarily|^bwrap: /m;

interface Work {
  id: string;
  task: WorkTask;
  workspace: Workspace | undefined;
  /** Null for the control. */
  version: SkillVersion | null;
  /** The files of the unedited skill, for a judge that runs one of them. */
  skillFiles: TrialFile[];
}

/** Runs a task once in its own folder, and judges it. `keep` gets the trial before the folder is removed. */
export function runWork(evaluator: Evaluator, work: Work, keep: (trial: Trial) => Trial): Promise<Trial> {
  // The call ids include the folder's name, so that an earlier answer is reused only together with its files.
  const note = join(evaluator.session.folder, 'unjudged', work.id.replaceAll('/', '-'));
  return withResumableScratch(note, async (folder) =>
    keep(await runAndJudge(evaluator, { ...work, id: `${work.id}-${basename(folder)}` }, folder)),
  );
}

async function runAndJudge(evaluator: Evaluator, work: Work, folder: string): Promise<Trial> {
  const { session, signal } = evaluator;
  const { id, task, skillFiles } = work;
  const { reply, before, own } = await withScratch((top) => attempt(evaluator, work, folder, top));
  const after = snapshotOf(folder);
  const account = accountOf(reply.steps, folder, before, after);
  if (!reply.ok) return failedTrial(reply, account);
  // A grader must not learn from the folder which version it is judging.
  for (const name of own.filter((one) => after.get(one) === before.get(one))) {
    // An instruction file is in the folder's commit, and a judge that asks git would find it deleted.
    if (!work.workspace?.instructionPaths.includes(name)) rmSync(join(folder, name), { force: true });
    after.delete(name);
  }
  const output = reply.value.text;
  const judge = evaluator.judge ?? judgeOf(task, { id, session, skillFiles, before, after });
  const request = { task: { id: task.id, prompt: task.prompt }, output, folder, account, steps: reply.steps, signal };
  const judgement = await judge.judge(request);
  if ('error' in judgement) return judgement;
  const { score, reason, assertions } = judgement;
  if (!(score >= 0 && score <= 1)) return { error: `The judge ${judge.name} gave ${score}, not a score from 0 to 1.` };
  const passed = score >= (judge.passThreshold ?? 1);
  const [shortReason, answer] = [clip(reason, MAX_STORED_LENGTH), clip(output, MAX_STORED_LENGTH)];
  return { passed, score, assertions, reason: shortReason, answer, account };
}

interface Attempt {
  reply: CallResult<{ text: string }>;
  before: Snapshot;
  /** The files in the task's folder that belong to the version under test. */
  own: string[];
}

/** Has the agent do the task in `folder`, with the skill installed in `top`. */
async function attempt(evaluator: Evaluator, work: Work, folder: string, top: string): Promise<Attempt> {
  const { session } = evaluator;
  const { id, task, workspace, version } = work;
  const skill = version ? installedIn(top, version, task.prompt) : undefined;
  const fill = async (into: string): Promise<Omit<Attempt, 'reply'>> => {
    await fillTaskFolder(into, task, workspace, version?.text ?? null);
    await runSetup(task, into, evaluator);
    const taken = filesUnder(into, [], { links: false }).map((path) => relative(into, path));
    const isFree = ({ name }: TrialFile): boolean =>
      !taken.some((other) => isInside(other, name) || isInside(name, other));
    const copies = followsProtocol(session) ? (version?.files.filter(isFree) ?? []) : [];
    writeTrialFiles(into, copies);
    return {
      before: snapshotOf(into),
      own: [...copies.map(({ name }) => name), ...(workspace?.instructionPaths ?? [])],
    };
  };
  let start: Omit<Attempt, 'reply'> | undefined;
  const reply = await askOnce(session, {
    id,
    role: 'skill_task',
    prompt: taskPrompt(
      skill,
      task.prompt,
      task.inputs.map(({ name }) => name),
    ),
    reply: answerSchema,
    cwd: folder,
    canEdit: true,
    surroundings: skill && { readable: [top], env: skill.env },
    context: {
      skill_text: version?.text ?? null,
      skill_dir: skill?.folder ?? null,
      task_id: task.id,
      task_prompt: task.prompt,
    },
    timeoutMs: task.timeoutSeconds === undefined ? undefined : task.timeoutSeconds * 1000,
    async prepare() {
      skill?.write();
      start = await fill(folder);
    },
  });
  const steps = reply.steps?.map(({ input, output, ...step }) => {
    const plain = (text: string): string =>
      text.replaceAll(skill?.folder ?? top, '$CLAUDE_SKILL_DIR').replaceAll(folder, '.');
    return { ...step, input: plain(input), output: output && plain(output) };
  });
  // An answer from before a restart comes without its start, which is then made again elsewhere.
  return { reply: { ...reply, steps }, ...(start ?? (await withScratch(fill))) };
}

/** A `command:` agent or one of the user's own is promised the skill's files in its folder as well. */
function followsProtocol(session: AgentSession): boolean {
  const agent = session.agentOf('skill_task');
  return typeof agent !== 'string' || agent.startsWith('command:');
}

/** A second try would hide a crash that the text caused. A call that may have been stopped at the cap is no trial. */
async function askOnce<T>(session: AgentSession, call: SkillCall<T>): Promise<CallResult<T>> {
  const reply = await session.ask({ ...call, once: true });
  const wasCutShort = !reply.ok && (reply.kind === 'budget' || session.client.exhausted() === 'cost');
  if (wasCutShort) throw new NoVerdict('budget_exhausted', reply.message);
  return reply;
}

/** A crash or a time-out is a failure, unless the provider or the machine was at fault. */
function failedTrial(reply: Extract<CallResult<unknown>, { ok: false }>, account: string): Trial {
  if (reply.outage || MACHINE_FAULT.test(reply.message)) return { error: `skill_task: ${reply.message}` };
  const reason = `The agent ${reply.kind === 'timeout' ? 'ran out of time' : 'crashed'}: ${oneLine(reply.message, 1000)}`;
  return { ...CRASHED, reason, answer: '', account };
}

/** Asks which skill a request needs. `turn` seeds the order of the list: it varies, and is the same on both sides. */
export function runTrigger(
  { session }: Evaluator,
  id: string,
  task: TriggerTask,
  { own, neighbours, turn }: { own: SkillListing; neighbours: readonly SkillListing[]; turn: number },
): Promise<Trial> {
  const skills = shuffled([own, ...neighbours], seededRandom(deriveSeed(task.id, turn)));
  return withScratch(async (cwd) => {
    const reply = await askForTrial(session, {
      id,
      role: 'skill_router',
      prompt: routerPrompt(task.prompt, skills),
      reply: routeSchema,
      cwd,
      canEdit: false,
      context: { query: task.prompt, skills },
    });
    if ('error' in reply) return reply;
    const answer = clip(reply.value.skill?.trim() || 'no skill', 200);
    const named = skills.find(({ name }) => name === answer) ?? skills.find(({ name }) => bare(name) === bare(answer));
    const passed = (named === own) === task.shouldTrigger;
    const chosen = named && named !== own ? `${answer} ("${clip(named.description, 200)}")` : answer;
    const reason = `This request should ${task.shouldTrigger ? '' : 'not '}load ${own.name}. The agent chose ${chosen}.`;
    return { passed, score: Number(passed), reason, answer };
  });
}

/** Hosts write a skill as `/demo`, `$demo` or `plugin:demo`. */
function bare(name: string): string {
  return name
    .toLowerCase()
    .replace(/^[`/$]+|`$/g, '')
    .replace(/^.*:/, '');
}
