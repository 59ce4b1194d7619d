// Kills both loops at random moments, and compares each finished run with an undisturbed one: `kills [COUNT]`.
import { deepStrictEqual, ok } from 'node:assert';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../src/stats/random.js';
import { BROKEN, IMPROVED, IMPROVING_SCRIPT, REPAIRED } from '../test/helpers/improved-skill.js';
import { outcomeOf, skillOutcomeOf } from '../test/helpers/outcome.js';
import { processesWith } from '../test/helpers/processes.js';
import { suiteOf } from '../test/helpers/skill.js';
import { git, makeFolder, makeTopic, scratch, startPawl } from './overhead/scratch-repo.js';

interface Case {
  cwd: string;
  args: string[];
  /** Throws if a kill left something that it must not. */
  inspect(): void;
  /** Whether the kill came after the work was done, so that the same command would begin a new run. */
  isOver?(): boolean;
  outcome(): unknown;
}

const random = seededRandom(1);
const curingAgent = `command:. ${makeFolder({ 'agent.sh': IMPROVING_SCRIPT })}/agent.sh`;

function repoCase(): Case {
  const { top, log } = makeTopic({ max_iterations: 3, check_benchmark: false });
  return {
    cwd: top,
    args: ['run'],
    inspect: () => deepStrictEqual(git(top, 'status', '--porcelain'), ''),
    outcome() {
      git(top, 'fsck', '--no-dangling');
      return outcomeOf({ repo: top, root: join(top, '.omc/self-improve/topics/default'), log });
    },
  };
}

function skillCase(): Case {
  const files = { 'tidy/SKILL.md': BROKEN, 'tidy/task_suite.yaml': suiteOf(4)['task_suite.yaml'] };
  const top = makeFolder(files);
  const folder = join(top, 'tidy');
  const text = (): string => readFileSync(join(folder, 'SKILL.md'), 'utf8');
  return {
    cwd: top,
    args: ['skill', 'improve', folder, '--agent', curingAgent, '--max-iterations', '1'],
    inspect: () => ok([BROKEN, REPAIRED, IMPROVED].includes(text())),
    isOver: () =>
      text() === IMPROVED && !readdirSync(join(top, '.state/unfinished')).some((name) => name.endsWith('.json')),
    outcome: () => skillOutcomeOf({ folder, root: join(top, '.state') }),
  };
}

/** Runs pawl, and returns whether it was killed before it ended. */
async function start({ cwd, args }: Case, killAfterMs?: number): Promise<boolean> {
  const child = startPawl(cwd, args);
  const timer = killAfterMs === undefined ? undefined : setTimeout(() => child.kill('SIGKILL'), killAfterMs);
  let stderr = '';
  child.stdout.resume();
  child.stderr.on('data', (text) => {
    stderr += text;
  });
  const [code, signal] = await once(child, 'close');
  clearTimeout(timer);
  ok(code === 0 || signal === 'SIGKILL', stderr);
  return signal === 'SIGKILL';
}

/** Each process is killed after a random time, of at most `share` of an undisturbed run. */
async function killRepeatedly(name: string, make: () => Case, wanted: number, share: number): Promise<void> {
  const undisturbed = make();
  const began = performance.now();
  await start(undisturbed);
  const longest = share * (performance.now() - began);
  let [kills, runs] = [0, 0];
  for (; kills < wanted; runs++) {
    const disturbed = make();
    while (await start(disturbed, kills < wanted ? random() * longest : undefined)) {
      kills++;
      disturbed.inspect();
      if (disturbed.isOver?.()) break;
    }
    deepStrictEqual(disturbed.outcome(), undisturbed.outcome());
    deepStrictEqual(processesWith(scratch), []);
  }
  console.log(`${name}: ${kills} kills in ${runs} runs. Each run ended as the undisturbed one did.`);
}

const count = Number(process.argv[2] ?? 500);
await killRepeatedly('The repo loop', repoCase, Math.ceil(count * 0.6), 0.35);
await killRepeatedly('The skill pipeline', skillCase, Math.floor(count * 0.4), 0.7);
