// `pawl doctor --live`: one small paid call, in which an agent edits a file and runs the guard as it would in a round.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Agent, AgentReply } from '../agents/agent.js';
import { refusalsIn } from '../agents/backends/program.js';
import { agentTarget } from '../agents/backends/registry.js';
import { openAgentClient } from '../agents/calls/client.js';
import type { AgentClient } from '../agents/calls/types.js';
import { createAgent } from '../agents/drivers/create.js';
import { costOf } from '../agents/prices.js';
import { treeOf } from '../git/commits.js';
import { openPool } from '../git/pool/pool.js';
import type { Worktree } from '../git/pool/worktree.js';
import type { Check } from '../measure/doctor/check.js';
import { maskSecrets } from '../system/environment.js';
import { messageOrRethrow } from '../system/errors.js';
import { excerpt } from '../system/excerpt.js';
import { ifPresent, readFileEnd, writeAtomic } from '../system/files.js';
import { killOrphans } from '../system/orphans.js';
import { formatNumber, oneLine, shellQuote } from '../system/text.js';
import { limitsOf, modelAgents, type Settings } from './config/settings.js';
import { driverOptions } from './run/role-agents.js';
import { pidDirOf, type Topic } from './state/topic.js';
import { agentView, attemptLimits, PAWL_FOLDER, READER_SLOT, topicPoolFolder } from './worktrees.js';

const NEW_FILE = 'pawl-doctor.txt';
const [SCRIPT, OUTPUT, CODE] = [`${PAWL_FOLDER}/guard`, `${PAWL_FOLDER}/guard.out`, `${PAWL_FOLDER}/guard.code`];
const reply = z.object({ summary: z.string() });

interface LiveCall {
  topic: Topic;
  settings: Settings;
  commit: string;
  worktree: Worktree;
  client: AgentClient;
}

/** What the user is asked to agree to. */
export function liveTerms(settings: Settings): string {
  const agents = modelAgents(settings).map((spec) => oneLine(maskSecrets(spec)));
  return `pawl will make one small paid call to ${agents.join(' and to ')}, and a second if that fails. In it the agent writes a file and runs the guard, in a checkout that is thrown away. The call counts towards the caps.`;
}

/** One check for each agent. The topic must be locked. */
export async function checkLive(
  topic: Topic,
  settings: Settings,
  commit: string,
  signal?: AbortSignal,
): Promise<Check[]> {
  await killOrphans(pidDirOf(topic));
  const client = openAgentClient({
    folder: topic.paths.calls_dir,
    limits: () => ({ ...limitsOf(settings), patienceMs: 0 }),
    onEvent: () => {},
    signal,
  });
  const worktree = openPool(topic.repo, topicPoolFolder(topic, settings)).slot(READER_SLOT);
  const options = await driverOptions(topic, settings);
  const checks: Check[] = [];
  for (const spec of modelAgents(settings)) {
    const { faults, notes } = await tryAgent(
      { topic, settings, commit, worktree, client },
      await createAgent(spec, options),
    );
    const message = maskSecrets([...faults, ...notes].join('\n'));
    checks.push({ name: 'live', status: faults.length > 0 ? 'failed' : notes.length > 1 ? 'warning' : 'ok', message });
  }
  return checks;
}

/** The first of the `notes` says what was called. Any others are warnings. */
async function tryAgent(call: LiveCall, agent: Agent): Promise<{ faults: string[]; notes: string[] }> {
  const { settings, worktree, client } = call;
  const cwd = join(worktree.path, settings.subfolder);
  const replies: AgentReply[] = [];
  const watched: Agent = {
    name: agent.name,
    async call(request) {
      const answer = await agent.call(request);
      replies.push(answer);
      return answer;
    },
  };
  const guard = settings.guard_command ?? 'git status --short';
  const failure = await client
    .ask({
      id: `doctor/executor_${client.spending().calls + 1}`,
      agent: watched,
      role: 'executor',
      prompt: promptFor(guard),
      reply,
      cwd,
      canEdit: true,
      context: { round: 0, entrant: 1, plan: PLAN },
      prepare: () => prepare(call, guard),
      again: true,
    })
    .then((answer) => (answer.ok ? undefined : answer.message), messageOrRethrow);
  const called = describeCall(agent.name, replies, settings);
  if (failure !== undefined) return { faults: [failure], notes: [called] };

  const hasEdited = (await worktree.snapshot(attemptLimits(settings))) !== (await treeOf(call.topic.repo, call.commit));
  const [code, output] = [CODE, OUTPUT].map((name) =>
    ifPresent(() => readFileEnd(join(cwd, name), 2 ** 20))?.bytes.toString(),
  );
  const faults = [
    ...(hasEdited ? [] : ['It changed no file.']),
    ...(code === undefined ? ['It did not run the guard, or was not allowed to.'] : []),
    ...(code === undefined || Number(code) === 0
      ? []
      : [`The guard exited with code ${Number(code)} in the agent's shell:\n${excerpt(output ?? '')}`]),
  ];
  const refused = new Set([...replies.flatMap((one) => one.refused ?? []), ...refusalsIn(output ?? '')]);
  const done =
    faults.length > 0
      ? ''
      : ` It edited a file, and ${settings.guard_command ? 'the guard passed' : 'ran git, as there is no guard,'} in its shell.`;
  return { faults, notes: [called + done, ...[...refused].slice(0, 10).map((line) => `Refused: ${line}`)] };
}

/** For a `command:` agent, which may expect an executor's context. */
const PLAN = {
  hypothesis: 'The agent can edit a file and run the guard.',
  approach_family: 'other',
  target_files: [NEW_FILE],
  steps: [{ step: 1, file: NEW_FILE, change: `Write "ok" into it, and run sh ${SCRIPT}.` }],
};

function promptFor(guard: string): string {
  return `You are the executor, in a test of your own set-up. Nothing that you change is kept. Do only this:

1. Create the file ${NEW_FILE} in the working folder, holding the word ok.
2. Run \`sh ${SCRIPT}\` there, once. It runs the project's check (\`${guard}\`) and records the result. Do not mend a failure.
3. Reply with a one-sentence \`summary\`.`;
}

/** The script records the result, since pawl does not take an agent's word for it. */
async function prepare({ topic, settings, worktree, commit }: LiveCall, guard: string): Promise<void> {
  await worktree.reset(commit, await agentView(topic, settings));
  const cwd = join(worktree.path, settings.subfolder);
  const commands = [settings.setup_command, guard].flatMap((line) => (line ? `sh -c ${shellQuote(line)}` : []));
  mkdirSync(join(cwd, PAWL_FOLDER), { recursive: true });
  writeAtomic(join(cwd, PAWL_FOLDER, '.gitignore'), '*\n');
  writeAtomic(
    join(cwd, SCRIPT),
    `(${commands.join(' && ')}) >${OUTPUT} 2>&1\ncode=$?\necho $code >${CODE}\ntail -n 20 ${OUTPUT}\nexit $code\n`,
  );
}

function describeCall(agent: string, replies: readonly AgentReply[], { prices }: Settings): string {
  const model = replies.findLast(({ usage }) => usage?.model)?.usage?.model ?? agentTarget(agent).model;
  const costs = replies.flatMap(({ usage }) => costOf(agent, usage, prices) ?? []);
  const total = formatNumber(
    costs.reduce((sum, { usd }) => sum + usd, 0),
    3,
  );
  const estimate = costs.some(({ estimated }) => estimated) ? ', which is a high estimate' : '';
  return `Agent ${oneLine(agent)}, model ${oneLine(model ?? 'not reported')}, cost ${costs.length > 0 ? `$${total}${estimate}` : 'not reported'}.`;
}
