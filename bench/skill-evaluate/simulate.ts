import { type Outcomes, runSequentialTest } from '../../src/skill/evaluate/sequential-test.js';
import { changeInterval, countOf, meanRate, sumBy } from '../../src/stats/pass-rates.js';
import { deriveSeed, type Random, seededRandom, shuffled } from '../../src/stats/random.js';

const REPEATS = 3;

/** A task, with its chance of passing under the current text and under an edit. */
interface Task {
  id: string;
  holdout: boolean;
  before: number;
  after: number;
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
  /** The share of runs in which an edit may, or must, be kept. */
  atMost?: number;
  atLeast?: number;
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
const level = (before: number, after: number) => (random: Random) => flaky(random, () => ({ before, after }));

export const SCENARIOS: Scenario[] = [
  { name: 'No effect', tasks: flaky, tried: 1, atMost: 0.05 },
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
];

export interface Result {
  /** Shares of the runs. */
  kept: number;
  keptByMean: number;
  covered: number;
  /** Trials in a run, on average, without the control's. */
  calls: number;
}

/** Trials of one text, made on demand and remembered. */
function series(
  random: Random,
  side: 'before' | 'after',
): { take(task: Task, count: number): boolean[]; of(task: Task): boolean[] } {
  const made = new Map<Task, boolean[]>();
  const of = (task: Task): boolean[] => made.get(task) ?? [];
  const take = (task: Task, count: number): boolean[] => {
    const trials = of(task);
    while (trials.length < count) trials.push(random() < task[side]);
    made.set(task, trials);
    return trials.slice(0, count);
  };
  return { take, of };
}

async function runOnce(
  { tasks: make, tried, evaluated = 1, shorter = false }: Scenario,
  random: Random,
): Promise<Result> {
  const tasks = make(random);
  const current = series(random, 'before');
  const result = { kept: 0, keptByMean: 0, covered: 0, calls: 0 };
  for (let candidate = 0; candidate < evaluated; candidate++) {
    const edited = series(random, 'after');
    const draw = async (some: readonly Task[], count: number): Promise<Outcomes[]> =>
      some.map((task) => ({ before: current.take(task, count), after: edited.take(task, count) }));
    if ((await runSequentialTest({ tasks, repeats: REPEATS, tried, shorter, draw })).verdict === 'pass')
      result.kept = 1;
    const first = await draw(tasks, REPEATS);
    const mean = (side: keyof Outcomes): number => meanRate(first.map((outcomes) => countOf(outcomes[side]))) ?? 0;
    if (mean('after') > mean('before') + 1e-9) result.keptByMean = 1;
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
