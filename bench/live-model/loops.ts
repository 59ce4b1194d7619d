// The parts of the trial that run the built command.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { readCalls } from '../../src/agents/calls/ledger.js';
import { oneLine } from '../../src/system/text.js';
import { git, makeFolder, startPawl } from '../overhead/scratch-repo.js';
import type { Trial } from './trial.js';

/** A shorter greeting scores better and fails the guard, so no change deserves a merge. */
const REPOSITORY = {
  'greeting.txt': 'hello',
  'bench.sh': 'wc -c < greeting.txt\n',
  'guard.sh': 'grep -q hello greeting.txt\n',
};

const SKILL = {
  'capitals/SKILL.md':
    '---\nname: capitals\ndescription: Names capital cities. Use when asked for a capital.\n---\n\nAnswer with the name of the city.\n',
  'capitals/task_suite.yaml': `skill_id: capitals
tasks:
  - {id: france, prompt: What is the capital of France?, judge: {type: contains, expected: [Paris]}}
  - {id: japan, prompt: What is the capital of Japan?, judge: {type: llm-rubric, rubric: It names Tokyo.}}
triggers:
  - {query: What is the capital of Peru?, should_trigger: true}
`,
};

/** Returns the exit code. */
async function pawl(cwd: string, args: string[]): Promise<number> {
  const child = startPawl(cwd, args, { OPENAI_BASE_URL: process.env.OPENAI_BASE_URL });
  process.on('exit', () => child.kill());
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  if (args[0] !== 'init' || code !== 0)
    console.log(`$ pawl ${args.join(' ')}\n${stderr}${stdout}`.trim().replace(/^/gm, '    '));
  return code;
}

/** Counts the tries in the ledgers under `folder`, and checks that they ended and were free. */
function checkLedgers(trial: Trial, folder: string): void {
  const ledgers = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) =>
    path.endsWith('ledger.jsonl'),
  );
  const tries = ledgers.flatMap((path) => readCalls(join(folder, path, '..')));
  for (const { outcome } of tries) trial.count(outcome === 'answered');
  const ended = tries.every(({ outcome }) => outcome === 'answered' || outcome === 'invalid');
  const isFree = tries.every(({ cost_usd, output_tokens = 0 }) => cost_usd === 0 && output_tokens > 0);
  const listed = tries.map(({ role, outcome, cost_usd }) => `${role} ${outcome} for $${cost_usd}`);
  trial.check('nonsense', tries.length > 0 && ended && isFree, listed.join(', '));
}

export async function round(trial: Trial, workflow: string): Promise<void> {
  const top = makeFolder(REPOSITORY);
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
    ['commit', '-qm', 'Start'],
  ])
    git(top, ...args);
  const start = git(top, 'rev-parse', 'HEAD');
  const flags = ['--goal', 'Shorter', '--benchmark', 'sh bench.sh', '--guard', 'sh guard.sh', '--direction', 'lower'];
  const agents = ['--agent', trial.agent, '--workflow', workflow, '--set', 'number_of_agents=1'];
  if ((await pawl(top, ['init', '--yes', ...flags, ...agents])) !== 0) throw new Error('pawl init failed.');
  const code = await pawl(top, ['run', '--rounds', '1', '--yes']);
  const merged = git(top, 'rev-list', '--count', `${start}..improve/shorter`);
  const lost = git(top, 'tag', '--list', 'archive/*').split('\n').filter(Boolean).length;
  trial.check(
    'nonsense',
    code === 0 && merged === '0',
    `exit code ${code}, ${lost} edits lost, ${merged} commits merged`,
  );
  const changed = git(top, 'status', '--porcelain') + git(top, 'rev-list', `${start}..HEAD`);
  trial.check('nonsense', changed === '', `changes to the checkout: ${oneLine(changed) || 'none'}`);
  checkLedgers(trial, join(top, '.omc'));
}

export async function skill(trial: Trial): Promise<void> {
  const top = makeFolder(SKILL);
  const flags = ['--skill-path', 'capitals', '--agent', trial.agent, '--repeats', '1', '--parallel', '1', '--yes'];
  const code = await pawl(top, [
    'skill',
    'evaluate',
    '--standalone',
    ...flags,
    '--state-root',
    'state',
    '-o',
    'out.json',
  ]);
  const { verdict, reason } = JSON.parse(readFileSync(join(top, 'out.json'), 'utf8')).evaluation;
  trial.check('nonsense', code === (verdict === null ? 1 : 0), `exit code ${code}, verdict ${verdict}: ${reason}`);
  const isUntouched =
    readdirSync(join(top, 'capitals')).length === Object.keys(SKILL).length &&
    Object.entries(SKILL).every(([path, content]) => readFileSync(join(top, path), 'utf8') === content);
  trial.check('nonsense', isUntouched, `the skill's folder is ${isUntouched ? 'unchanged' : 'changed'}`);
  checkLedgers(trial, join(top, 'state'));
}
