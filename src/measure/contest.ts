import { confirm } from './confirm.js';
import type { Reading } from './estimate.js';
import { lossFromMishap, whenStacked } from './losses.js';
import { atLevel, type Noise } from './noise.js';
import { announce, type Entry, type Pair, spread } from './pairs.js';
import { checkGuardedMetrics, checkHoldout, runGuard } from './safeguards.js';
import { type Glance, screen } from './screen.js';
import type { Candidate, Estimate, Loser, Loss, Referee, Standing, Winner } from './verdict.js';

/** Shared among a round's candidates. Screening stops about half of the useless ones, which leaves about 1% a round. */
const ROUND_RISK = 0.024;

export interface Contest {
  incumbent: Standing;
  baseline: Standing;
  noise: Noise;
  candidates: readonly Candidate[];
  /** Merges a candidate onto a tip that this contest has moved. */
  stack(tip: string, candidate: Candidate): Promise<{ commit: string } | Loss>;
  /** The last word on a commit that has passed everything else. */
  veto(candidate: Candidate, commit: string, estimate: Estimate): Promise<Loss | undefined>;
}

export interface ContestResult {
  /** In the order of merging: each was confirmed against the one before it. */
  winners: Winner[];
  /** In the candidates' order. */
  losers: Loser[];
  noise: Noise;
}

/** One candidate's fate, and what is known of the noise after it. */
type Ruling = { noise: Noise } & ({ loss: Loss; reading?: Reading } | { loss?: undefined; winner: Winner });

/** Decides which candidates to keep. Give each contest its own `referee.seed`, or it reuses the last one's seeds. */
export async function holdContest(referee: Referee, contest: Contest): Promise<ContestResult> {
  const entries = contest.candidates.map(({ id, commit }): Entry => ({ id, commit, samples: [] }));
  const barred = await admit(referee, contest.incumbent, entries);
  const admitted = entries.filter((entry) => !barred.has(entry));
  let { glances, noise } = await screen(referee, contest.incumbent, contest.noise, admitted, 'screen');

  const winners: Winner[] = [];
  const losers = [...barred].map(([entry, loss]) => loserOf(entry, loss));
  for (const { entry, pairs, reading, loss } of glances.toSorted((a, b) => promise(b) - promise(a))) {
    if (loss) {
      losers.push(loserOf(entry, loss, reading));
      continue;
    }
    const alone = winners.length === 0;
    const ruling = alone
      ? await challenge(referee, contest, contest.incumbent, entry, pairs, noise)
      : await stackOn(referee, contest, winners, entry, noise);
    noise = ruling.noise;
    // A stacked score includes the winners' gains, so a stacked loser's own is the one from screening.
    if (ruling.loss)
      losers.push(loserOf(entry, ruling.loss, alone ? ruling.reading : reading, ruling.reading?.estimate));
    else winners.push(ruling.winner);
  }
  return { winners, losers: entries.flatMap(({ id }) => losers.filter((loser) => loser.id === id)), noise };
}

function promise({ reading }: Glance): number {
  return reading?.estimate.gain ?? -Number.MAX_VALUE;
}

function loserOf({ id, samples }: Entry, loss: Loss, own?: Reading, estimate?: Estimate): Loser {
  const scores = { score: own?.estimate.after ?? null, sub_scores: own?.sub_scores ?? {} };
  return { id, samples, ...loss, ...scores, ...(estimate && { estimate }) };
}

/** The entries that may not be measured: those that change nothing, and those that fail the guard. */
async function admit(referee: Referee, tip: Standing, entries: readonly Entry[]): Promise<Map<Entry, Loss>> {
  let done = 0;
  const barred = await spread(referee, entries, async (entry): Promise<[Entry, Loss][]> => {
    if (entry.commit === tip.commit) return [[entry, { category: 'no_change', why: 'It changed nothing.' }]];
    if (referee.bench.guard_command === null) return [];
    announce(referee, { phase: 'guard', candidate: entry.id, done, of: entries.length });
    const failed = await runGuard(referee, entry.commit, entry.samples);
    done++;
    return failed ? [[entry, lossFromMishap({ failed, side: 'after' })]] : [];
  });
  return new Map(barred.flat());
}

/** Everything between a hopeful entry and a win: confirmation, guarded metrics, the holdout and the veto. */
async function challenge(
  referee: Referee,
  contest: Contest,
  tip: Standing,
  entry: Entry,
  screened: readonly Pair[],
  known: Noise,
): Promise<Ruling> {
  const risk = ROUND_RISK / Math.max(2, contest.candidates.length);
  const result = await confirm(referee, { tip, entry, screened, risk }, known);
  if (result.loss) return result;
  const { noise, reading, pairs } = result;
  const { estimate, sub_scores } = reading;
  const { id, commit, samples } = entry;
  const references = { tip, baseline: contest.baseline };
  const loss =
    (await checkGuardedMetrics(referee, references, entry, pairs)) ??
    (await checkHoldout(referee, references, entry)) ??
    (await contest.veto(candidateOf(contest, entry), commit, estimate));
  if (loss) return { noise, loss, reading };
  const standing = { commit, score: estimate.after, sub_scores };
  return { noise: atLevel(noise, standing.score), winner: { id, samples, standing, estimate } };
}

/** Merges the entry onto the last winner. That is new code, so it faces the guard and every test again. */
async function stackOn(
  referee: Referee,
  contest: Contest,
  winners: readonly Winner[],
  alone: Entry,
  noise: Noise,
): Promise<Ruling> {
  const tip = winners.at(-1)?.standing ?? contest.incumbent;
  const merged = await contest.stack(tip.commit, candidateOf(contest, alone));
  if ('category' in merged) return { noise, loss: merged };
  const ruling = await challengeAfresh(referee, contest, tip, { ...alone, commit: merged.commit }, noise);
  const names = winners.map((winner) => winner.id);
  return ruling.loss ? { ...ruling, loss: whenStacked(ruling.loss, names) } : ruling;
}

async function challengeAfresh(
  referee: Referee,
  contest: Contest,
  tip: Standing,
  entry: Entry,
  known: Noise,
): Promise<Ruling> {
  const barred = (await admit(referee, tip, [entry])).get(entry);
  if (barred) return { noise: known, loss: barred };
  if (!known.deterministic) return challenge(referee, contest, tip, entry, [], known);
  // An exact score has to be seen once before it can be repeated.
  const { glances, noise } = await screen(referee, tip, known, [entry], `stack/${entry.id}`);
  const [glance] = glances;
  if (glance?.loss) return { noise, loss: glance.loss, reading: glance.reading };
  return challenge(referee, contest, tip, entry, glance?.pairs ?? [], noise);
}

/** The caller's own object for an entry. */
function candidateOf({ candidates }: Contest, entry: Entry): Candidate {
  return candidates.find(({ id }) => id === entry.id) ?? entry;
}
