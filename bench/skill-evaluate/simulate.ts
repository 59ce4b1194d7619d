import { CRASHED, MOST_POINTS, type Outcome, type Outcomes, pointsOf } from '../../src/skill/verdict/outcome.js';
import { helpsAims, trialsOfAim } from '../../src/skill/verdict/screen.js';
import { runSequentialTest } from '../../src/skill/verdict/sequential-test.js';
import { changeInterval, countOf, sumBy } from '../../src/stats/pass-rates.js';
import { deriveSeed, type Random, seededRandom, shuffled } from '../../src/stats/random.js';

const REPEATS = 3;

/** A task, with its chance of passing under the current text and under an edit. */
interface Task {
  id: string;
  holdout: boolean;
  before: number;
  after: number;
  /** With partial credit: the chance of each assertion. A trial passes if 70% of them hold. */
  assertions?: { before: number; after: number }[];
  /** Under the edit, the share of its failures that are crashes. */
  crashes?: number;
  /** The share of those failures that get no score, as when the judge cannot run. */
  errors?: number;
}

export interface Scenario {
  name: string;
  /** Twelve tasks. */
  tasks(random: Random): Task[];
  /** How many candidates share the 5% risk of keeping a useless edit. */
  tried: number;
  /** How many are evaluated. They share the current text's trials, as they do through the cache. Default: 1. */
  evaluated?: number;
  shorter?: boolean;
  /** The edit names the tasks that it aims at, as in `improve`, and is screened on those. */
  aimed?: boolean;
  /** Default: true. */
  screen?: boolean;
  /** The share of runs in which an edit may, or must, be kept. */
  atMost?: number;
  atLeast?: number;
  /** The most trials that a run may take on average. */
  mostCalls?: number;
}

/** Eight seen and four held-out tasks, each passing between 20% and 95% of the time. */
function flaky(random: Random, change: (task: Task, index: number) => Partial<Task> = () => ({})): Task[] {
  const holdouts = shuffled([...Array(12).keys()], random).slice(0, 4);
  return Array.from({ length: 12 }, (_, index) => {
    const rate = 0.2 + 0.75 * random();
    const task = { id: `t${index}`, holdout: holdouts.includes(index), before: rate, after: rate };
    return { ...task, ...change(task, index) };
  });
}

const LIFT = { before: 0.2, after: 0.9 };
const lifted = (random: Random): Task[] => flaky(random, (_, index) => (index < 4 ? LIFT : {}));
const broad = (random: Random): Task[] =>
  flaky(random, ({ before }) => ({ before: 0.8 * before, after: 0.8 * before + 0.2 }));
const level = (before: number, after: number) => (random: Random) => flaky(random, () => ({ before, after }));

type Assertion = NonNullable<Task['assertions']>[number];

/** Tasks of `count` assertions, each holding 60% to 100% of the time. */
function graded(count: number, change: (task: number, assertion: number) => Assertion | undefined = () => undefined) {
  return (random: Random): Task[] =>
    flaky(random, (_, task) => {
      const assertions = Array.from({ length: count }, (_, index) => {
        const rate = 0.6 + 0.4 * random();
        return change(task, index) ?? { before: rate, after: rate };
      });
      return { assertions, before: passChance(assertions, 'before'), after: passChance(assertions, 'after') };
    });
}

const PASS_THRESHOLD = 0.7;

function passChance(assertions: readonly Assertion[], side: keyof Outcomes): number {
  let chances = [1];
  for (const { [side]: rate } of assertions)
    chances = [...chances, 0].map((chance, held) => chance * (1 - rate) + (chances[held - 1] ?? 0) * rate);
  return sumBy(chances.slice(Math.ceil(PASS_THRESHOLD * assertions.length)), Number);
}

const LOST = { before: 1, after: 0 };

export const SCENARIOS: Scenario[] = [
  { name: 'No effect', tasks: flaky, tried: 1, atMost: 0.05, mostCalls: 60 },
  { name: 'No effect, best of four', tasks: flaky, tried: 4, evaluated: 4, atMost: 0.05 },
  { name: 'No effect, best of four, every task at 50%', tasks: level(0.5, 0.5), tried: 4, evaluated: 4, atMost: 0.05 },
  { name: 'A third of the tasks 20% → 90%', tasks: lifted, tried: 1, atLeast: 0.75 },
  { name: 'The same, as one of four candidates', tasks: lifted, tried: 4, atLeast: 0.75 },
  {
    name: 'Seen tasks 20% → 90%, held-out 90% → 20%',
    tasks: (random) => flaky(random, ({ holdout }) => (holdout ? { before: 0.9, after: 0.2 } : LIFT)),
    tried: 1,
    atMost: 0.01,
  },
  {
    name: 'Seen tasks 20% → 90%, held-out 80% → 50%',
    tasks: (random) => flaky(random, ({ holdout }) => (holdout ? { before: 0.8, after: 0.5 } : LIFT)),
    tried: 1,
  },
  {
    name: 'A third lifted, one task 100% → 10%',
    tasks: (random) => flaky(random, (_, index) => (index < 4 ? LIFT : index === 4 ? { before: 1, after: 0.1 } : {})),
    tried: 1,
    atMost: 0.05,
  },
  { name: 'Shorter, 100% → 100%', tasks: level(1, 1), tried: 4, shorter: true, atLeast: 1 },
  { name: 'Shorter, 98% → 98%', tasks: level(0.98, 0.98), tried: 1, shorter: true },
  { name: 'Shorter, 100% → 95%', tasks: level(1, 0.95), tried: 1, shorter: true, atMost: 0.05 },
  { name: 'Partial credit: no effect', tasks: graded(5), tried: 1, atMost: 0.05, mostCalls: 60 },
  {
    name: 'Partial credit: in a third of the tasks, two assertions of five 20% → 90%',
    tasks: graded(5, (task, index) => (task < 4 && index < 2 ? LIFT : undefined)),
    tried: 1,
    atLeast: 0.75,
  },
  {
    name: 'Partial credit: the same, and another task loses an assertion that always held',
    tasks: graded(5, (task, index) => (task < 4 && index < 2 ? LIFT : task === 4 && index === 0 ? LOST : undefined)),
    tried: 1,
    atMost: 0.05,
  },
  {
    name: 'Partial credit: shorter, and two assertions of ten are lost',
    tasks: graded(10, (_, index) => (index < 2 ? LOST : { before: 1, after: 1 })),
    tried: 1,
    shorter: true,
    atMost: 0.05,
  },
  {
    name: 'Half of the wrong answers become crashes',
    tasks: (random) => flaky(random, () => ({ crashes: 0.5 })),
    tried: 1,
    atMost: 0.05,
  },
  {
    name: 'Half of the wrong answers get no score',
    tasks: (random) => flaky(random, () => ({ errors: 0.5 })),
    tried: 1,
    atMost: 0.05,
  },
  { name: 'Aimed: no effect', tasks: flaky, tried: 8, aimed: true, atMost: 0.05, mostCalls: 60 },
  { name: 'Aimed: a third of the tasks 20% → 90%', tasks: lifted, tried: 8, aimed: true, atLeast: 0.75 },
  { name: 'Every task gains 20 points', tasks: broad, tried: 1 },
  { name: 'The same, with --repeats 3', tasks: broad, tried: 1, screen: false },
];

export interface Result {
  /** Shares of the runs. */
  kept: number;
  keptByMean: number;
  covered: number;
  /** Trials in a run, on average, without the control's. */
  calls: number;
}

function trialOf(task: Task, side: keyof Outcomes, random: Random): Outcome | undefined {
  if (!task.assertions) {
    const passed = random() < task[side];
    const hides = (share: number | undefined): boolean => !passed && side === 'after' && !!share && random() < share;
    return hides(task.errors) ? undefined : hides(task.crashes) ? CRASHED : { passed, score: Number(passed) };
  }
  const assertions = task.assertions.map((rates, at) => ({ text: `${task.id}.${at}`, passed: random() < rates[side] }));
  const score = assertions.filter(({ passed }) => passed).length / assertions.length;
  return { passed: score >= PASS_THRESHOLD, score, assertions };
}

/** Trials of one text, made on demand and remembered. */
function series(
  random: Random,
  side: 'before' | 'after',
): { take(task: Task, count: number): Outcomes['after']; of(task: Task): Outcomes['after'] } {
  const made = new Map<Task, Outcomes['after']>();
  const of = (task: Task): Outcomes['after'] => made.get(task) ?? [];
  const take = (task: Task, count: number): Outcomes['after'] => {
    const trials = of(task);
    while (trials.length < count) trials.push(trialOf(task, side, random));
    made.set(task, trials);
    return trials.slice(0, count);
  };
  return { take, of };
}

/** The proposer has seen three trials of each task that is not held out, and aims at the worst, or at those that it mends. */
function tryAims(
  tasks: Task[],
  observed: ReturnType<typeof series>,
  random: Random,
): { helps: boolean; calls: number } {
  const failing = tasks
    .filter(({ holdout }) => !holdout)
    .map((task) => ({
      task,
      credit: sumBy(observed.take(task, REPEATS), (trial) => pointsOf(trial ?? CRASHED)) / REPEATS / MOST_POINTS,
    }))
    .filter(({ credit }) => credit < 1)
    .sort((a, b) => a.credit - b.credit);
  const mended = failing.filter(({ task }) => task.after > task.before);
  const aims = (mended.length > 0 ? mended : failing).slice(0, 3);
  const trials = trialsOfAim(aims.length);
  const results = aims.map(({ task, credit }) => ({ credit, after: series(random, 'after').take(task, trials) }));
  return { helps: helpsAims(results), calls: aims.length * trials };
}

async function runOnce(
  { tasks: make, tried, evaluated = 1, shorter = false, aimed, screen = true }: Scenario,
  random: Random,
): Promise<Result> {
  const tasks = make(random);
  const [current, observed] = [series(random, 'before'), series(random, 'before')];
  // The comparison with "the mean went up" has trials of its own, which are not counted.
  const passesOf = (side: keyof Outcomes): number =>
    sumBy(tasks, (task) => countOf(series(random, side).take(task, REPEATS)).passed);
  const passesBefore = passesOf('before');
  const result = { kept: 0, keptByMean: 0, covered: 0, calls: 0 };
  for (let candidate = 0; candidate < evaluated; candidate++) {
    const edited = series(random, 'after');
    const draw = async (some: readonly Task[], count: (task: Task) => number): Promise<Outcomes[]> =>
      some.map((task) => ({ before: current.take(task, count(task)), after: edited.take(task, count(task)) }));
    const aims = aimed ? tryAims(tasks, observed, random) : { helps: true, calls: 0 };
    const design = { tasks, repeats: REPEATS, tried, shorter, screen, draw };
    if (aims.helps && (await runSequentialTest(design)).verdict === 'pass') result.kept = 1;
    result.calls += aims.calls;
    if (passesOf('after') > passesBefore) result.keptByMean = 1;
    const tables = tasks.map((task) => ({
      before: countOf(current.take(task, edited.of(task).length)),
      after: countOf(edited.of(task)),
    }));
    const [low, high] = changeInterval(tables);
    const truth = sumBy(tasks, (task) => task.after - task.before) / tasks.length;
    result.covered += Number(low <= truth && truth <= high) / evaluated;
    result.calls += sumBy(tasks, (task) => edited.of(task).length);
  }
  result.calls += sumBy(tasks, (task) => current.of(task).length);
  return result;
}

export async function simulate(scenario: Scenario, runs: number): Promise<Result> {
  const results: Result[] = [];
  for (let run = 0; run < runs; run++)
    results.push(await runOnce(scenario, seededRandom(deriveSeed(scenario.name, run))));
  const mean = (field: keyof Result): number => sumBy(results, (result) => result[field]) / runs;
  return { kept: mean('kept'), keptByMean: mean('keptByMean'), covered: mean('covered'), calls: mean('calls') };
}
