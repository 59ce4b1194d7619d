import { requireRecentGit } from '../../git/repo.js';
import { PawlError } from '../../system/errors.js';
import { isLocked } from '../../system/lock.js';
import type { Config } from '../config/config.js';
import { type Consent, requireConsent } from '../config/consent.js';
import type { SettingChange } from '../config/consent-rules.js';
import { refuseIfOmcModeActive } from '../omc/other-loops.js';
import { type Topic, topicBusyError, workingPath } from '../state/topic.js';
import { improvementBranch, readTopicStatus, SET_UP_FLAGS } from '../state/topic-status.js';
import { refuseIfCheckedOut } from './branch.js';

/** Checks each reason to refuse a run, before anything is run or written. Returns the settings that have changed. */
export async function preflight(topic: Topic, config: Config, consent: Consent | undefined): Promise<SettingChange[]> {
  if (isLocked(workingPath(topic, 'lock'))) throw topicBusyError(topic);
  const state = readTopicStatus(topic);
  const unset = [...SET_UP_FLAGS.filter((flag) => !state[flag]), ...(state.goal_slug === null ? ['goal_slug'] : [])];
  // Consent is the one part of the set-up that `run` can ask for itself.
  if (unset.some((flag) => flag !== 'trust_confirmed')) {
    throw new PawlError(
      `The set-up is not complete: ${topic.paths.agent_settings_path} lacks ${unset.join(', ')}. Run \`pawl init${topic.flags}\`.`,
    );
  }
  refuseIfOmcModeActive(topic.repo);
  await requireRecentGit(topic.repo);
  await refuseIfCheckedOut(topic, config.settings, improvementBranch(state.goal_slug ?? ''));
  return requireConsent(topic, config.settings, consent, state.trust_confirmed);
}
