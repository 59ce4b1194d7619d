import { changedEntries } from '../../git/commits.js';
import { diffBetween } from '../../git/diff.js';
import { inScoreUnits } from '../../measure/score.js';
import type { Estimate, Rejection } from '../../measure/verdict/types.js';
import { formatNumber } from '../../system/text.js';
import { pathsNamedBy } from '../config/files-in-command.js';
import { auditorPrompt } from '../prompts/reviewers.js';
import { auditReply } from '../replies.js';
import type { Attempt } from './attempt.js';
import type { Round } from './context.js';

/** How many characters of the diff go into the call's `context`. The prompt has fewer. */
const LONGEST_DIFF = 2 ** 20;

/**
 * Has the auditor read a model's change if its gain is very large, or if it edits a file that the benchmark command
 * names. An audit that cannot run blocks the merge. The tuner is exempt: it changes only literals that the user marked.
 */
export async function audit(
  round: Round,
  attempt: Attempt | undefined,
  commit: string,
  estimate: Estimate,
): Promise<Rejection | undefined> {
  const { settings } = round;
  const { repo } = round.session.topic;
  if (settings.audit_above === null || !attempt?.commit || attempt.kind === 'tuner') return undefined;
  const files = (await changedEntries(repo, attempt.parent, attempt.commit)).map(({ path }) => path);
  const named = pathsNamedBy(settings.benchmark_command, settings.subfolder);
  const isSmall = estimate.gain <= inScoreUnits(settings.audit_above, estimate.before);
  if (isSmall && !files.some((path) => named.includes(path))) return undefined;

  const diff = await diffBetween(repo, attempt.parent, attempt.commit, LONGEST_DIFF);
  const result = `${formatNumber(estimate.before)} → ${formatNumber(estimate.after)}`;
  const prompt = auditorPrompt(round.briefing, { hypothesis: attempt.plan?.hypothesis ?? '', result, files, diff });
  const context = { diff: diff.text };
  const answer = await round.read({ role: 'auditor', attempt, prompt, reply: auditReply, context }, commit);
  if (!answer.ok)
    return {
      category: 'audit_failed',
      why: `Its gain (${result}) needs an audit, which could not run: ${answer.message}`,
    };
  attempt.audit = answer.value;
  return answer.value.verdict === 'sound'
    ? undefined
    : { category: 'audit_failed', why: `The auditor found that it cheats: ${answer.value.reason}` };
}
