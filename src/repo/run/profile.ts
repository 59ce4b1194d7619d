// The incumbent's profile. It is stored, so that it is taken once for each incumbent, however often pawl starts.
import * as z from 'zod';
import { type Profile, takeProfile } from '../../measure/profile/profile.js';
import { reportProgress } from '../../measure/verdict/pairs.js';
import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import { sealsOf } from '../config/settings.js';
import { benchmarkHash, editableBy, freshSeed } from '../measure-context.js';
import { FORMAT_VERSION, workingPath } from '../state/topic.js';
import type { Session } from './session.js';

const hotFunction = z.object({
  name: z.string(),
  file: z.string(),
  line: z.number(),
  share: z.number(),
  total_share: z.number().optional(),
});

const schema = z.object({
  /** A hash of all that the profile depends on. */
  of: z.string(),
  profile: z.union([z.object({ functions: z.array(hotFunction) }), z.object({ text: z.string() })]).optional(),
});

/** Undefined if the score is no time or rate, or if profiling failed, which only warns. */
export async function profileOf(
  session: Session,
  commit: string,
): Promise<Exclude<Profile, { failure: string }> | undefined> {
  const { topic, config, store } = session;
  const { settings } = config;
  const command = settings.profile_command;
  if (command === null && !store.baseline?.method?.timing) return undefined;
  const file = workingPath(topic, 'profile.json');
  const of = sha256(
    JSON.stringify([commit, command, benchmarkHash(settings), sealsOf(settings), settings.editable_files]),
  );
  const stored = readStored(file, schema, FORMAT_VERSION, 'Delete it, and the profile is taken again.');
  if (stored?.of === of) return stored.profile;

  const context = session.context(freshSeed());
  reportProgress(context, { phase: 'profile', done: 0, of: 1 });
  const taken = await takeProfile(context, { repo: topic.repo, commit, command, isOwn: editableBy(settings) });
  if (taken && 'failure' in taken) session.warnOnce(`Agents get no profile. ${taken.failure}`);
  const profile = taken && 'failure' in taken ? undefined : taken;
  writeJson(file, { format_version: FORMAT_VERSION, of, profile });
  return profile;
}
