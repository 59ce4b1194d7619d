import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Repo } from '../../git/git.js';
import type { RefUpdate } from '../../git/refs.js';
import { findRepo } from '../../git/repo.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { listFolder, makeIgnoredFolder } from '../../system/files.js';
import { userStateFolder } from '../../system/folders.js';
import { type Lock, tryLock } from '../../system/lock.js';
import { sha256, shellQuote } from '../../system/text.js';
import { Backup, type BackupPlace, backedUpSlugs } from './backup.js';
import { slugify } from './slug.js';

/** The format version of every file under a state root. */
export const FORMAT_VERSION = 1;

/** Which repository, and which of its topics. */
export interface TopicChoice {
  /** A folder in the repository. Default: the current one. */
  repo?: string | undefined;
  topic?: string | undefined;
  slug?: string | undefined;
}

/** One goal in a repository, with its own settings, history and branch. */
export interface Topic {
  repo: Repo;
  /** From the repository's top to the folder that the user named. */
  startedIn: string;
  slug: string;
  paths: Paths;
  backup: Backup;
  /** The flags that a later command needs to reach this topic from the same folder. */
  flags: string;
}

type Paths = ReturnType<typeof pathsUnder>;

function pathsUnder(root: string) {
  const at = (path: string): string => join(root, path);
  return {
    root,
    config_dir: at('config'),
    state_dir: at('state'),
    plans_dir: at('plans'),
    tracking_dir: at('tracking'),
    research_briefs_dir: at('state/research_briefs'),
    iteration_history_dir: at('state/iteration_history'),
    merge_reports_dir: at('state/merge_reports'),
    plan_archive_dir: at('state/plan_archive'),
    samples_dir: at('state/samples'),
    calls_dir: at('state/calls'),
    settings_path: at('config/settings.json'),
    goal_path: at('config/goal.md'),
    harness_path: at('config/harness.md'),
    idea_path: at('config/idea.md'),
    agent_settings_path: at('state/agent-settings.json'),
    iteration_state_path: at('state/iteration_state.json'),
    raw_data_path: at('tracking/raw_data.json'),
    baseline_path: at('tracking/baseline.json'),
    events_path: at('tracking/events.json'),
    progress_path: at('tracking/progress.png'),
    final_check_path: at('tracking/final_check.json'),
    pull_request_path: at('tracking/pull_request.md'),
    report_path: at('tracking/report.html'),
  };
}

/** A file that only pawl reads. `pawl paths` does not list these, and they may change. */
export function workingPath(
  { paths }: Topic,
  name:
    | 'lock'
    | 'idea.lock'
    | 'running.json'
    | 'current_round.json'
    | 'jobs.jsonl'
    | 'tuner_trials.jsonl'
    | 'profile.json'
    | 'location.json',
): string {
  return join(paths.state_dir, name);
}

/** The topic's pid folder. It is outside the state root, because process ids are valid only on this machine. */
export function pidDirOf({ paths }: Topic): string {
  return join(userStateFolder(), 'processes', sha256(paths.root).slice(0, 32));
}

export function makeFolders({ paths }: Topic): void {
  makeIgnoredFolder(paths.root);
  for (const [name, path] of Object.entries(paths)) if (name.endsWith('_dir')) mkdirSync(path, { recursive: true });
}

export function roundFile(folder: string, round: number): string {
  return join(folder, `round_${round}.json`);
}

/** The files of the topic with this slug, or of the flat root. */
function filesOf(repo: Repo, place: BackupPlace, slug: string | undefined): Pick<Topic, 'paths' | 'backup'> {
  const root = slug === undefined ? baseFolder(repo) : join(baseFolder(repo), 'topics', slug);
  return { paths: pathsUnder(root), backup: new Backup(place, root, slug) };
}

/** First restores every topic that `git clean` removed. `warn` hears of that, and of a backup that fails later. */
export async function findTopic(
  { repo: folder, topic, slug: given }: TopicChoice,
  warn: BackupPlace['warn'] = () => {},
): Promise<Topic> {
  if (topic !== undefined && given !== undefined) throw new UsageError('Give --topic or --slug, not both.');
  const name = given ?? topic;
  if (name?.trim() === '') throw new UsageError('The topic is empty. Give it a name, or leave the flag out.');
  const { repo, subfolder, gitDir } = await findRepo(folder ?? '.');
  const place = { top: repo.top, gitDir, warn };
  for (const each of [undefined, ...backedUpSlugs(place)]) await filesOf(repo, place, each).backup.recover();
  const slug = name === undefined ? 'default' : slugify(name, '-');
  const flat = name === undefined && existsSync(pathsUnder(baseFolder(repo)).settings_path);
  const flags = `${folder === undefined ? '' : ` -C ${shellQuote(folder)}`}${name === undefined ? '' : ` --slug ${slug}`}`;
  return { repo, startedIn: subfolder, slug, ...filesOf(repo, place, flat ? undefined : slug), flags };
}

/** Like `findTopic`, but throws unless `init` has run. Backs up the user's edits of `config/`. */
export async function openTopic(choice: TopicChoice, warn?: BackupPlace['warn']): Promise<Topic> {
  const topic = await findTopic(choice, warn);
  if (existsSync(topic.paths.settings_path)) {
    topic.backup.refresh(topic.paths.config_dir);
    return topic;
  }
  const others = otherTopics(topic).map(({ slug }) => slug);
  const hint = others.length > 0 ? `, or pick one that exists with --slug: ${others.join(', ')}` : '';
  throw new PawlError(
    `The topic "${topic.slug}" is not set up: ${topic.paths.settings_path} does not exist. Run \`pawl init${topic.flags}\` first${hint}.`,
  );
}

/** The repository's other topics that are set up. */
export function otherTopics(topic: Topic): Topic[] {
  return [undefined, ...listFolder(join(baseFolder(topic.repo), 'topics'))]
    .map((slug) => ({ ...topic, slug: slug ?? 'default', ...filesOf(topic.repo, topic.backup.place, slug) }))
    .filter(({ paths }) => paths.root !== topic.paths.root && existsSync(paths.settings_path));
}

/** Locks the topic for this process, or throws if it is in use. */
export async function lockTopic(topic: Topic): Promise<Lock> {
  // Try several times, because `pawl status` holds the lock for an instant to test it.
  for (let tries = 0; tries < 5; tries++) {
    const lock = tryLock(workingPath(topic, 'lock'));
    if (lock) return lock;
    await sleep(40);
  }
  throw topicBusyError(topic);
}

export function topicBusyError(topic: Topic): PawlError {
  return new PawlError(
    `Another pawl is already running on the topic "${topic.slug}". Wait for it, end it with \`pawl stop${topic.flags}\`, or use another --topic.`,
  );
}

/** `experiment/round_1_executor_2`; outside the default topic, the slug comes after the kind. */
export function attemptRef(topic: Topic, kind: 'experiment' | 'archive', round: number, entrant: number): string {
  return `${kind}/${topic.slug === 'default' ? '' : `${topic.slug}/`}round_${round}_executor_${entrant}`;
}

function baseFolder(repo: Repo): string {
  return join(repo.top, '.omc/self-improve');
}

/** A ref update that keeps a commit which none of pawl's branches or tags holds. */
export function savedRefUpdate(topic: Topic, commit: string): RefUpdate {
  return { ref: `refs/pawl/saved/${topic.slug}-${commit.slice(0, 8)}`, to: commit };
}
