// Works out the settings for `init` from the flags, the existing topic and the repository. Runs and writes nothing.
import { BACKENDS, detectAgents } from '../../agents/backends/registry.js';
import { listTree, type TreeEntry } from '../../git/commits.js';
import { pathMatcher } from '../../git/patterns.js';
import { workspaceInstalls } from '../../measure/doctor/editable-installs.js';
import { FORMATS, hasUnits, impliedDirection } from '../../measure/formats/read-score.js';
import { findCachePaths, findSharedPaths } from '../../measure/sandbox/shared-paths.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { readText } from '../../system/files.js';
import { pluralize } from '../../system/text.js';
import type { Knob } from '../../tuner/knobs/knob.js';
import { describeRange } from '../../tuner/knobs/range.js';
import { outputCommandFiles } from '../config/files-in-command.js';
import { parseGoal } from '../config/goal.js';
import { FOR_NEW_TOPICS, parseSettings, readRawSettings, type Settings } from '../config/settings.js';
import { editableBy } from '../measure-context.js';
import { KnobFinder, requireKnobs } from '../run/knob-finder.js';
import { missingAgents } from '../run/role-agents.js';
import type { TopicStore } from '../state/store.js';
import type { Topic } from '../state/topic.js';
import { type BranchStart, findStart, requireTarget } from './branch-start.js';
import { defaultSeals, describeSeals, updateSeals } from './default-seals.js';
import { fixedInputsNote } from './fixed-inputs.js';
import { givenSettings, type InitOptions } from './options.js';

export interface SetupDraft {
  settings: Settings;
  /** The settings that the user, or an earlier `init`, set. Pawl does not override them. */
  chosen: Record<string, unknown>;
  /** Whether the direction is still unknown. The unit of the first run's score may imply it. */
  directionOpen: boolean;
  /** Undefined if goal.md stays as it is. */
  newGoal: string | undefined;
  goalNotes: string | undefined;
  start: BranchStart;
  hasKnobs: boolean;
  notes: string[];
  warnings: string[];
}

export const NO_DIRECTION = '--direction higher|lower (which way is better; pawl never guesses)';

/** The stored settings, overridden by those that the options give. */
export function chosenSettings(topic: Topic, options: InitOptions): Record<string, unknown> {
  return { ...readRawSettings(topic.paths.settings_path), ...givenSettings(options) };
}

/** Whether the direction may have to be asked for. With the format `auto`, the benchmark's first run may yet imply it. */
export function directionIsOpen(topic: Topic, options: InitOptions): boolean {
  const chosen = chosenSettings(topic, options);
  const format = FORMATS.find((name) => name === chosen.benchmark_format);
  return (
    !chosen.benchmark_direction &&
    !options.buildBenchmark &&
    !(format && (impliedDirection(format) || hasUnits(format)))
  );
}

/** The required flags that are missing. */
export function missingFlags(topic: Topic, options: InitOptions): ('goal' | 'benchmark' | 'direction')[] {
  const chosen = chosenSettings(topic, options);
  const missing = [
    ...(options.goal?.trim() || (options.goal === undefined && storedGoal(topic)) ? [] : ['goal' as const]),
    ...(chosen.benchmark_command || options.buildBenchmark ? [] : ['benchmark' as const]),
  ];
  const mayBeImplied = missing.length === 0 && (chosen.benchmark_format ?? 'auto') === 'auto';
  return directionIsOpen(topic, options) && !mayBeImplied ? [...missing, 'direction'] : missing;
}

/** Without a terminal `init` cannot ask, so it fails and lists every missing flag. */
export function requireFlags(topic: Topic, options: InitOptions): void {
  const names = {
    goal: '--goal TEXT (what should improve)',
    benchmark: '--benchmark COMMAND (prints the score), or --build-benchmark',
    direction: NO_DIRECTION,
  };
  const missing = missingFlags(topic, options).map((flag) => names[flag]);
  if (missing.length > 0) throw new UsageError(`pawl init also needs:\n  ${missing.join('\n  ')}`);
}

export async function draftOf(
  topic: Topic,
  store: TopicStore,
  options: InitOptions,
  built?: { commit: string; added: string[] },
): Promise<SetupDraft> {
  const stored = readRawSettings(topic.paths.settings_path);
  const given = givenSettings(options);
  const chosen = { ...stored, ...given };
  const format = FORMATS.find((name) => name === chosen.benchmark_format);
  const direction = chosen.benchmark_direction ?? (format && impliedDirection(format));
  const defaults = {
    subfolder: topic.startedIn,
    agent: 'tuner',
    plateau_threshold: '0.1%',
    ...(!stored && FOR_NEW_TOPICS),
  };
  const { settings, warnings } = parseSettings(
    { ...defaults, ...chosen, topic_slug: topic.slug, benchmark_direction: direction ?? 'lower_is_better' },
    stored ? `${topic.paths.settings_path} or the flags` : 'the flags',
  );

  const newGoal = goalToWrite(topic, store, options.goal);
  await requireTarget(topic, given.target_branch);
  const start = await findStart(topic, store, options.goal ?? storedGoal(topic) ?? '', chosen.target_branch);
  start.commit = built?.commit ?? start.commit;
  settings.target_branch = start.targetBranch;
  const tree = await listTree(topic.repo, start.commit);
  requireMatches(tree, settings, given);
  const notes = await fillInDefaults(topic, tree, settings, chosen);
  if (stored && 'sealed_files' in stored && !('sealed_files' in given))
    notes.push(...(await updateSeals(topic.repo, tree, settings, stored, 'editable_files' in given)));
  const ofOutputCommand = await outputCommandFiles(topic.repo, tree, settings);
  settings.sealed_files = [...new Set([...settings.sealed_files, ...ofOutputCommand, ...(built?.added ?? [])])];
  if (!('copied_paths' in given)) {
    const linked = workspaceInstalls(topic.repo, settings, tree.map(({ path }) => path).filter(editableBy(settings)));
    settings.copied_paths = [...new Set([...settings.copied_paths, ...linked])];
  }
  notes.push(describeSeals(tree, settings), ...(await fixedInputsNote(topic.repo, start.commit, tree, settings)));
  const hasKnobs = await chooseAgent(topic, start.commit, settings, chosen.agent !== undefined, notes);
  return {
    settings,
    chosen,
    directionOpen: direction === undefined,
    newGoal,
    goalNotes: options.goalNotes,
    start,
    hasKnobs,
    notes,
    warnings,
  };
}

export function storedGoal({ paths }: Topic): string | undefined {
  const text = readText(paths.goal_path);
  return text?.trim() ? parseGoal(text, paths.goal_path).objective : undefined;
}

function goalToWrite(topic: Topic, store: TopicStore, goal: string | undefined): string | undefined {
  const stored = storedGoal(topic);
  if (goal === undefined || goal.trim() === stored) return undefined;
  if (store.rounds === 0 || stored === undefined) return goal;
  throw new PawlError(
    `The topic "${topic.slug}" already has a history for another goal. Start a new one with --topic NAME, or reword this one in ${topic.paths.goal_path}.`,
  );
}

/** A pattern with a typo would silently protect nothing. */
function requireMatches(tree: readonly TreeEntry[], settings: Settings, given: Record<string, unknown>): void {
  const faults = (['sealed_files', 'editable_files', 'hidden_files'] as const)
    .filter((key) => key in given)
    .flatMap((key) =>
      settings[key].map((pattern) => ({ key, pattern, matches: pathMatcher([pattern], settings.subfolder) })),
    )
    .filter(({ matches }) => !tree.some(({ path }) => matches(path)))
    .map(({ key, pattern }) => `  ${key}: ${pattern}`);
  if (faults.length === 0) return;
  throw new UsageError(
    `These patterns match no committed file:\n${faults.join('\n')}\nThey start at ${settings.subfolder || "the repository's top"}. Correct them, or commit the files.`,
  );
}

async function fillInDefaults(
  { repo }: Topic,
  tree: readonly TreeEntry[],
  settings: Settings,
  chosen: Record<string, unknown>,
): Promise<string[]> {
  if (!('shared_paths' in chosen))
    settings.shared_paths = await findSharedPaths(repo, settings.subfolder, settings.setup_command);
  if (!('cache_paths' in chosen)) settings.cache_paths = await findCachePaths(repo, settings.subfolder);
  if ('sealed_files' in chosen) return [];
  const { sealed, hidden } = await defaultSeals(repo, tree, settings);
  settings.sealed_files = sealed;
  if ('hidden_files' in chosen)
    settings.sealed_files.push(...hidden.filter((path) => !pathMatcher(settings.hidden_files, '')(path)));
  else settings.hidden_files = hidden;
  return ["With no --seal, pawl sealed the files that the commands name, the tests, and the test runners' config."];
}

/** With no --agent, picks the free tuner if there are knobs, else an installed agent. Returns whether knobs exist. */
async function chooseAgent(
  topic: Topic,
  commit: string,
  settings: Settings,
  named: boolean,
  notes: string[],
): Promise<boolean> {
  const found = await new KnobFinder(topic.repo).at(commit, settings);
  const marked = found.knobs.length + found.faults.length > 0;
  if (!named && !marked) {
    const [installed] = detectAgents();
    if (!installed) {
      const programs = BACKENDS.filter((backend) => backend.isInstalled).map(({ kind }) => kind);
      throw new PawlError(
        `No agent was found: none of ${new Intl.ListFormat('en-GB').format(programs)} is on PATH, and no constant is marked for the tuner. Name one with --agent, or mark a constant with a comment such as \`tune: 8..512 log\` and commit it.`,
      );
    }
    settings.agent = installed;
  }
  if (settings.agent === 'tuner' || found.faults.length > 0) requireKnobs(found);
  const missing = missingAgents(topic, settings);
  if (missing.length > 0) throw new PawlError(missing.join('\n'));
  if (marked) notes.push(describeKnobs(found.knobs));
  return marked;
}

/** Lets the user see that the right literal was taken on each marked line. */
function describeKnobs(knobs: readonly Knob[]): string {
  const lines = knobs
    .slice(0, 20)
    .map(
      ({ file, line, name, literal, range }) => `  ${file}:${line}  ${name} = ${literal}, from ${describeRange(range)}`,
    );
  return [
    `The tuner will search ${pluralize(knobs.length, 'knob')}:`,
    ...lines,
    ...(knobs.length > lines.length ? ['  …'] : []),
  ].join('\n');
}
