// What a task's folder holds when its trial starts, and what the agent made of it.

import { readFileSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { shallowCloneRemedy } from '../../git/commits.js';
import { exportTree } from '../../git/export-tree.js';
import { git, tryGit } from '../../git/git.js';
import { checkoutTop } from '../../git/repo.js';
import { UsageError } from '../../system/errors.js';
import { isInside, listFolder, realPath } from '../../system/files.js';
import { sha256 } from '../../system/text.js';
import { isInstructionFile, skillFile } from '../find.js';
import type { WorkTask } from '../suite/suite.js';
import type { Evaluator } from './evaluator.js';
import { resetFolder, writeTrialFiles } from './scratch.js';
import { filesUnder, hashFiles, keptFromAgents, projectFiles, unlessUnreadable } from './skill-version.js';

/** The folder or commit that a task works in. It holds neither the suite nor the skill. */
export interface Workspace {
  /** Of its content. */
  hash: string;
  /** Where the instruction file belongs in it, under each of its names. */
  instructionPaths: string[];
  write(folder: string): Promise<void>;
}

export async function openWorkspace(evaluator: Evaluator, task: WorkTask): Promise<Workspace | undefined> {
  if (!task.workspace) return undefined;
  const { folder, commit } = task.workspace;
  const repo = commit === undefined ? undefined : await locateCommit(task, commit, folder);
  const top = realPath(folder ?? repo?.top ?? task.home);
  const names = namesOf(evaluator.skill);
  const inTop = (paths: string[]): string[] => paths.filter((path) => path !== top && isInside(top, path));
  const left = inTop([...keptFromAgents(evaluator), ...names]);
  const instructionPaths = isInstructionFile(evaluator.skill) ? inTop(names).map((path) => relative(top, path)) : [];
  if (!repo) {
    const files = await projectFiles(top, left);
    return { hash: hashFiles(files), instructionPaths, write: async (into) => writeTrialFiles(into, files) };
  }
  const write = async (into: string): Promise<void> => {
    await exportTree(repo.top, repo.tree, into);
    for (const path of left.map((one) => join(into, relative(top, one))))
      if (isInside(into, realPath(dirname(path)))) rmSync(path, { recursive: true, force: true });
  };
  return { hash: repo.tree, instructionPaths, write };
}

/** A skill's folder and main file, or an instruction file and the links to it that stand beside it. */
function namesOf(skill: string): string[] {
  const parent = realPath(dirname(skill));
  if (!isInstructionFile(skill)) return [join(parent, basename(skill)), realPath(skill), skillFile(realPath(skill))];
  const beside = listFolder(parent).map((name) => join(parent, name));
  return [
    ...new Set([
      ...beside.filter((path) => /\.md$/i.test(path) && realPath(path) === realPath(skill)),
      realPath(skill),
    ]),
  ];
}

async function locateCommit(
  task: WorkTask,
  commit: string,
  folder: string | undefined,
): Promise<{ top: string; tree: string }> {
  const top = await checkoutTop(folder ?? task.home);
  const path = top && folder !== undefined ? relative(top, realPath(folder)) : '';
  if (top) {
    const found = await tryGit(top, ['rev-parse', '--verify', '--end-of-options', `${commit}^{commit}:${path}`]);
    if (found.code === 0) return { top, tree: found.stdout.toString().trim() };
  }
  const fault = top
    ? `${top} has no such commit${path && ` with the folder ${path}`}`
    : `${folder ?? task.home} is in no git repository`;
  const remedy = top ? await shallowCloneRemedy({ top }) : '';
  throw new UsageError(
    `Task "${task.id}" works at the commit ${commit}, and ${fault}. Correct its \`commit\`, or fetch that commit.${remedy}`,
  );
}

/** Empties the folder and fills it. A workspace becomes a repository of one commit, with no history to find answers in. */
export async function fillTaskFolder(
  folder: string,
  task: WorkTask,
  workspace: Workspace | undefined,
  instructions: string | null,
): Promise<void> {
  resetFolder(folder, []);
  await workspace?.write(folder);
  writeTrialFiles(folder, task.inputs);
  if (instructions !== null)
    writeTrialFiles(folder, workspace?.instructionPaths.map((name) => ({ name, content: instructions })) ?? []);
  if (!workspace) return;
  await git(folder, ['init', '--quiet', '--template=']);
  await git(folder, ['add', '--all']);
  await git(folder, ['commit', '--quiet', '--allow-empty', '--message=Start']);
}

/** The hash of each file, by its name. */
export type Snapshot = Map<string, string>;

/** Larger files are told apart by their size. */
const LARGEST_HASHED = 2 ** 26;

export function snapshotOf(folder: string): Snapshot {
  const entries = filesUnder(folder, [], { links: false }).flatMap((path) => {
    const { size } = statSync(path);
    const hash = size > LARGEST_HASHED ? String(size) : unlessUnreadable(() => sha256(readFileSync(path)));
    return hash === undefined ? [] : [[relative(folder, path), hash] as const];
  });
  return new Map(entries);
}
