// What follows a failed try of one call: a wait, the second try, or the end.
import { oneLine } from '../../system/text.js';
import type { AgentFailure } from '../agent.js';
import { passesWithTime } from '../backends/failures.js';
import type { SpendingTotals } from './spending.js';
import type { CallRequest } from './types.js';
import { AgentUnavailable } from './unavailable.js';

const MAX_TRIES = 2;
const FIRST_WAIT_S = 2;
const LONGEST_WAIT_S = { rate_limit: 900, outage: 300 };
/** A server that fails one request this often, and answers others in between, has no outage. */
const FAULTS_OF_ONE_REQUEST = 5;

export class Retries {
  /** What was wrong with the try before. */
  fault: string | undefined;
  /** When the present series of waits began. */
  waitingSince = 0;
  private waits = 0;
  private faultsAmidAnswers = 0;
  private answersSeen: number;
  private hasRetriedLogin = false;

  /** `attempt` is the number of the try that was made last, or is made first. */
  constructor(
    private readonly agent: string,
    private readonly totals: SpendingTotals,
    private readonly call: Pick<CallRequest<unknown>, 'optional' | 'once'>,
    public attempt: number,
  ) {
    this.answersSeen = totals.answersOf(agent);
  }

  /** Throws for a failure that every later call would meet too. A number is the seconds to wait before the same try. */
  after(failure: AgentFailure): number | 'again' | 'failed' {
    const { kind } = failure;
    if (passesWithTime(failure) && !this.failsAlone(failure)) return this.nextWait(failure);
    this.waits = 0;
    // Parallel programs race to refresh one log-in, and the loser finds it refreshed on its next start.
    if (kind === 'auth' && !this.hasRetriedLogin && this.totals.knows(this.agent)) {
      this.hasRetriedLogin = true;
      return 'again';
    }
    if (kind === 'no_credit' || ((kind === 'auth' || kind === 'missing') && !this.call.optional))
      throw fatalError(this.agent, failure);
    if (this.call.once || this.attempt >= MAX_TRIES) return 'failed';
    this.attempt++;
    this.fault = failure.message;
    return 'again';
  }

  private failsAlone({ kind }: AgentFailure): boolean {
    const answers = this.totals.answersOf(this.agent);
    if (kind === 'outage' && answers > this.answersSeen) this.faultsAmidAnswers++;
    this.answersSeen = answers;
    return kind === 'outage' && this.faultsAmidAnswers >= FAULTS_OF_ONE_REQUEST;
  }

  private nextWait({ kind, retry_after_s: asked }: AgentFailure): number {
    if (this.waits === 0) this.waitingSince = Date.now();
    const doubled = 2 ** this.waits++;
    // An agent that keeps asking for a wait of 0 must not be restarted in a tight loop.
    if (asked !== undefined) return Math.max(asked, Math.min(0.01 * doubled, 5));
    return Math.min(FIRST_WAIT_S * doubled, LONGEST_WAIT_S[kind === 'outage' ? kind : 'rate_limit']);
  }
}

function fatalError(agent: string, { kind, message }: AgentFailure): AgentUnavailable {
  const [what, remedy] =
    kind === 'auth'
      ? ['could not log in', 'Fix its login or key']
      : kind === 'no_credit'
        ? ['has no credit left', 'Add credit with its provider or choose another agent']
        : ['could not be started', 'Fix that or choose another agent'];
  return new AgentUnavailable(
    `The agent ${oneLine(agent)} ${what}: ${message}\n${remedy}, then run the command again.`,
  );
}
