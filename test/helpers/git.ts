import { execFileSync } from 'node:child_process';
import { tempFolder, writeFiles } from './files.js';

const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];

export const git = (cwd, ...args) =>
  execFileSync('git', [...identity, ...args], { cwd, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 }).trimEnd();

/** Commits `files` and everything else in the folder, and returns the commit. */
export function commit(folder, files = {}, message = 'Change') {
  writeFiles(folder, files);
  git(folder, 'add', '-A');
  git(folder, 'commit', '-q', '--allow-empty', '-m', message);
  return git(folder, 'rev-parse', 'HEAD');
}

/** A repository with one commit, on a branch that is not called `main`. */
export function makeRepo(files) {
  const folder = tempFolder();
  git(folder, 'init', '-q', '-b', 'trunk');
  commit(folder, files, 'Start');
  return folder;
}
