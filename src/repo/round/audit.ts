import { changedEntries } from '../../git/commits.js';
import { diffText } from '../../git/diff.js';
import { absolute, type Estimate, type Loss } from '../../measure/verdict.js';
import { clip, figure } from '../../system/text.js';
import { auditReply } from '../roles/replies.js';
import { auditorPrompt } from '../roles/reviewers.js';
import { pathsNamedBy } from '../setup/named-files.js';
import type { Round } from './context.js';
import type { Entry } from './entry.js';

/**
 * Has the auditor read a model's gain that is very large, or that edits what the benchmark command names. An audit
 * that cannot run blocks the merge. The tuner is exempt: it changes only the literals that the user marked.
 */
export async function audit(
  round: Round,
  entry: Entry | undefined,
  commit: string,
  estimate: Estimate,
): Promise<Loss | undefined> {
  const { settings, checkpoint } = round;
  const { repo } = round.session.topic;
  if (settings.audit_above === null || !entry?.commit || entry.name === 'tuner') return undefined;
  const files = (await changedEntries(repo, checkpoint.base, entry.commit)).map(({ path }) => path);
  const named = pathsNamedBy(settings.benchmark_command, settings.subfolder);
  if (estimate.gain <= absolute(settings.audit_above, estimate.before) && !files.some((path) => named.includes(path)))
    return undefined;

  const diff = await diffText(repo, checkpoint.base, entry.commit);
  const result = `${figure(estimate.before)} → ${figure(estimate.after)}`;
  const prompt = auditorPrompt(round.briefing, { hypothesis: entry.plan?.hypothesis ?? '', result, files, diff });
  const answer = await round.read(
    { role: 'auditor', entry, prompt, reply: auditReply, context: { diff: clip(diff, 2 ** 20) } },
    commit,
  );
  if (!answer.ok)
    return {
      category: 'audit_failed',
      why: `Its gain (${result}) needs an audit, which could not run: ${answer.message}`,
    };
  entry.audit = answer.value;
  return answer.value.verdict === 'sound'
    ? undefined
    : { category: 'audit_failed', why: `The auditor found that it cheats: ${answer.value.reason}` };
}
