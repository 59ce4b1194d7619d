import * as z from 'zod';
import { resolveCommit } from '../git/commits.js';
import { readRawSettings } from '../repo/config/settings.js';
import { type FinishOptions, finalCheck } from '../repo/finish/finish.js';
import { type FinalCheck, hasWrongOutput } from '../repo/finish/last-check.js';
import { madeLinearTips } from '../repo/finish/linear-branch.js';
import { commandsFor, openPullRequest } from '../repo/finish/pull-request.js';
import { findRemotes } from '../repo/finish/remotes.js';
import { FORMAT_VERSION, type Topic } from '../repo/state/topic.js';
import { pullRequestBody, pullRequestTitle } from '../report/repo/pull-request.js';
import { maskSecrets } from '../system/environment.js';
import { asPawlError, PawlError } from '../system/errors.js';
import { writeAtomic, writeJson } from '../system/files.js';
import { readStored } from '../system/json.js';

export interface FinishResult extends FinalCheck {
  /** The file with the pull request's description. */
  description: string;
  /** The commands that would push the branch and, on GitHub, open the pull request. */
  commands: string[];
  pr_url: string | null;
  /** Set if the pull request was open already, and has been given the new description. */
  pr_updated?: true;
}

/** Runs and describes the final check. With `pr`, opens the pull request. Calls `onChecked` before any push. */
export async function finishTopic(
  topic: Topic,
  options: FinishOptions & { pr?: 'asked' | 'if proven' | undefined; onChecked?: (finished: FinishResult) => void },
): Promise<FinishResult> {
  const { check, settings } = await finalCheck(topic, options);
  const { branch, commit, verdict, holdout } = check.pruned ?? check;
  const remotes = await findRemotes(topic.repo, settings);
  const replaces = check.linear ? (await madeLinearTips(topic)).filter((tip) => tip !== commit) : [];
  const lastSeen = await resolveCommit(topic.repo, `refs/remotes/${remotes.push}/${branch}`);
  const pullRequest = { topic, settings, remotes, branch, commit, title: pullRequestTitle(check), replaces, lastSeen };
  const commands = commandsFor(pullRequest).map((command) => maskSecrets(command));
  const opened = pullRequestsOf(topic);
  const finished: FinishResult = {
    ...check,
    description: topic.paths.pull_request_path,
    commands,
    pr_url: opened[branch] ?? null,
  };
  const save = (): void => {
    writeJson(topic.paths.final_check_path, {
      format_version: FORMAT_VERSION,
      recorded_at: new Date().toISOString(),
      ...finished,
      pull_requests: { ...opened, ...(finished.pr_url && { [branch]: finished.pr_url }) },
    });
    topic.backup.refresh(topic.paths.tracking_dir);
  };
  writeAtomic(finished.description, maskSecrets(pullRequestBody(check, settings)));
  save();
  options.onChecked?.(finished);
  if (!options.pr) return finished;
  const proven = verdict === 'better' || (verdict === 'inconclusive' && options.pr === 'asked');
  const cause =
    (check.base_rewritten && 'it has commits that were taken out of target_branch, which --linear leaves out') ||
    (hasWrongOutput(check.pruned ?? check) && 'the output command or a probe fails on it') ||
    (!proven && `the final check's verdict is "${verdict}"`) ||
    (holdout?.passed === false && 'it is worse on the holdout');
  if (cause) {
    const anyway = commands.length > 0 ? ` To go on all the same:\n  ${commands.join('\n  ')}` : '';
    throw new PawlError(`${branch} was not pushed, because ${cause}.${anyway}`);
  }
  const { url, updated } = await openPullRequest(pullRequest, options.signal);
  Object.assign(finished, { pr_url: url }, updated && { pr_updated: true });
  save();
  return finished;
}

/** Carries out `auto_pr` once the target is reached. A topic gets one pull request, and a failure only warns. */
export async function autoPullRequest(topic: Topic, options: FinishOptions): Promise<void> {
  try {
    if (readRawSettings(topic.paths.settings_path)?.auto_pr !== true) return;
    if (Object.keys(pullRequestsOf(topic)).length > 0) return;
    // No consent callback is passed, so a setting that an agent switched on is refused.
    const { pr_url } = await finishTopic(topic, { ...options, pr: 'if proven' });
    options.emit({ type: 'notice', message: `Opened the pull request: ${pr_url}` });
  } catch (error) {
    const known = asPawlError(error);
    if (!known) throw error;
    options.emit({ type: 'warning', message: `auto_pr opened no pull request. ${known.message}` });
  }
}

const storedSchema = z.object({
  branch: z.string(),
  pruned: z.object({ branch: z.string() }).nullish(),
  pr_url: z.string().nullable(),
  pull_requests: z.record(z.string(), z.string()).optional(),
});

/** The pull requests that pawl has opened for a topic, by branch. An earlier pawl stored only `pr_url`. */
function pullRequestsOf({ paths }: Topic): Record<string, string> {
  const stored = readStored(paths.final_check_path, storedSchema, FORMAT_VERSION, 'Delete it.');
  return stored?.pull_requests ?? (stored?.pr_url ? { [(stored.pruned ?? stored).branch]: stored.pr_url } : {});
}
