// How often a retry goes back to a category that has already failed, with traces and without. The proposer prefers a
// category whose edits do harm. The stages, the verdict and the stop rules are pawl's own, run in memory.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AgentSession } from '../src/skill/agent-session.js';
import { CATEGORIES } from '../src/skill/candidate.js';
import { DEFAULTS } from '../src/skill/defaults.js';
import { mostTried, progressOf } from '../src/skill/improve/progress.js';
import { openSkill } from '../src/skill/skill.js';
import { gateThenApply } from '../src/skill/stages/gate.js';
import { proposeAvoidingFailures } from '../src/skill/stages/propose.js';
import { score } from '../src/skill/stages/score.js';
import type { Proof } from '../src/skill/store/decision-log.js';
import type { Outcome } from '../src/skill/verdict/outcome.js';
import { runSequentialTest } from '../src/skill/verdict/sequential-test.js';
import { deriveSeed, type Random, seededRandom, shuffled } from '../src/stats/random.js';

const TARGET = 0.05;
const RUNS = Number(process.argv[2] ?? 200);
const RULES = { ...DEFAULTS, maxIterations: 1 };
const HARMFUL = 'add_code_examples';
const HELPFUL = 'clarify_steps';
const TASKS = Array.from({ length: 12 }, (_, index) => ({
  id: `t${index}`,
  holdout: index % 3 === 2,
  weak: index < 4,
}));

/** The categories of one reply, best first. None of these reads the prompt: only the code can steer them. */
type Proposer = (random: Random) => string[];

const others = (random: Random): string[] =>
  shuffled(
    Object.keys(CATEGORIES).filter((name) => name !== HARMFUL),
    random,
  );
const PROPOSERS: Record<string, { proposer: Proposer; hasTarget: boolean }> = {
  'leads with it 80% of the time': {
    hasTarget: true,
    proposer: (random) => [...(random() < 0.8 ? [HARMFUL] : []), ...others(random)].slice(0, 3),
  },
  'each idea is it 60% of the time': {
    hasTarget: true,
    proposer: (random) =>
      others(random)
        .slice(0, 3)
        .map((name) => (random() < 0.6 ? HARMFUL : name)),
  },
  'offers nothing else': { hasTarget: false, proposer: () => [HARMFUL, HARMFUL, HARMFUL] },
};

function sessionOf(proposer: Proposer, random: Random): AgentSession {
  let serial = 0;
  const ask: AgentSession['ask'] = async ({ reply }) => {
    const candidates = proposer(random).map((category) => {
      const title = `Idea ${++serial}`;
      return {
        title,
        category,
        strategy: title,
        execution_plan: { action: 'append', content: `## ${title}\n\nText.` },
      };
    });
    return { ok: true, value: reply.parse({ candidates }), cost_usd: 0 };
  };
  return {
    agentOf: () => 'fond',
    ask,
    folder: '',
    command: '',
    client: {
      ask: () => Promise.reject(new Error('The session answers for it.')),
      forget: () => {},
      spending: () => ({ calls: 0, cost_usd: 0, unpriced_calls: 0, by_role: {} }),
      neverAnswered: () => [],
      exhausted: () => undefined,
    },
  };
}

/** A flaky agent passes a third of the tasks 20% of the time, and the rest 80%. One category lifts the 20% to 90%. */
async function evaluate(category: string, random: Random): Promise<Proof> {
  const base = (weak: boolean): number => (weak ? 0.2 : 0.8);
  const edited = (weak: boolean): number =>
    category === HARMFUL ? base(weak) / 2 : category === HELPFUL && weak ? 0.9 : base(weak);
  const trial = (rate: number): Outcome => (random() < rate ? { passed: true, score: 1 } : { passed: false, score: 0 });
  const drawn = new Map(TASKS.map(({ id }) => [id, { before: [] as Outcome[], after: [] as Outcome[] }]));
  const { verdict, ground } = await runSequentialTest({
    tasks: TASKS,
    repeats: 3,
    tried: mostTried(RULES),
    shorter: false,
    screen: true,
    draw: async (tasks, count) =>
      tasks.map((task) => {
        const [{ id, weak }, trials] = [task, count(task)];
        const { before = [], after = [] } = drawn.get(id) ?? {};
        while (before.length < trials) before.push(trial(base(weak)));
        while (after.length < trials) after.push(trial(edited(weak)));
        return { before: before.slice(0, trials), after: after.slice(0, trials) };
      }),
  });
  const trace = { reason: ground, failed_tasks: [], pass_rate_before: null, pass_rate_after: null };
  return {
    verdict,
    reason: ground,
    baseline_pass_rate: null,
    execution_pass_rate: null,
    delta: null,
    interval: null,
    trace,
  };
}

/** The categories that one iteration tries, in order, and whether it keeps an edit. */
async function iteration(
  folder: string,
  proposer: Proposer,
  traced: boolean,
  seed: number,
): Promise<{ tried: string[]; kept: boolean }> {
  const skill = openSkill(folder, { dryRun: true });
  const session = sessionOf(proposer, seededRandom(deriveSeed('proposer', seed)));
  const random = seededRandom(deriveSeed('tasks', seed));
  for (
    let progress = progressOf([], 'run', RULES);
    progress.iteration === 1;
    progress = progressOf(skill.records, 'run', RULES)
  ) {
    const options = { session, callId: 'propose', maxCandidates: 3, traces: traced ? progress.traces : [] };
    const proposal = await proposeAvoidingFailures(traced ? skill : { ...skill, records: [] }, options);
    const [chosen] = proposal.ok ? score(skill, proposal.candidates.slice(0, 1)) : [];
    if (!chosen) break;
    gateThenApply(
      skill,
      'run',
      { ...chosen, proof: await evaluate(chosen.candidate.category, random) },
      { iteration: 1 },
    );
  }
  return { tried: skill.records.map(({ candidate }) => candidate.category), kept: skill.unsaved.size > 0 };
}

const top = mkdtempSync(join(tmpdir(), 'pawl-bench-'));
const folder = join(top, 'tidy');
mkdirSync(folder);
writeFileSync(join(folder, 'SKILL.md'), '---\nname: tidy\ndescription: Tidies tables.\n---\n\nKeep the header.\n');

const percent = (part: number, whole: number): string => `${((100 * part) / whole).toFixed(1)}%`.padStart(6);
console.log(
  `${RUNS} seeded iterations a row, each of up to ${1 + RULES.maxRetries} tries. Target: under 5% for the first two proposers.`,
);
for (const [name, { proposer, hasTarget }] of Object.entries(PROPOSERS)) {
  for (const traced of [false, true]) {
    let [retries, repeats, kept] = [0, 0, 0];
    for (let seed = 0; seed < RUNS; seed++) {
      const result = await iteration(folder, proposer, traced, seed);
      retries += result.tried.length - 1;
      repeats += result.tried.length - new Set(result.tried).size;
      kept += Number(result.kept);
    }
    const figures = `repeats ${percent(repeats, retries)} (${repeats} of ${retries} retries), an edit kept ${percent(kept, RUNS)}`;
    console.log(`${name.padEnd(32)} ${traced ? 'traced  ' : 'untraced'}  ${figures}`);
    if (hasTarget && traced && repeats >= TARGET * retries) process.exitCode = 1;
  }
}
rmSync(top, { recursive: true });
