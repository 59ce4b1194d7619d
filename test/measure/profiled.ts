import { expect } from 'vitest';
import { takeProfile } from '../../src/measure/profile/profile.js';
import { project } from './project.js';

/** Profiles a new repository with these files. Agents own all but those whose path has `bench` or `hidden`. */
export async function profiled(files, settings = {}, { command = null, signal = undefined } = {}) {
  const { runner, bench, repo, head } = await project(files, settings);
  const isOwn = (path) => !/bench|hidden/.test(path);
  return takeProfile({ runner, bench, seed: 1, signal }, { repo, commit: head, command, isOwn });
}

/** Expects these functions first, each as `name file:line`, and shares that are those of one whole. */
export function expectHottest(profile, ...expected) {
  expect(profile).toHaveProperty('functions');
  const listed = profile.functions.map(({ name, file, line }) => `${name} ${file}:${line}`);
  expect(listed.slice(0, expected.length)).toEqual(expected);
  expect(profile.functions.reduce((sum, { share }) => sum + share, 0)).toBeLessThan(1.01);
}

/** Whether perf can record in a run. A container or the kernel's settings may forbid it. */
export async function perfRecords(sandbox = 'off') {
  const { once } = await project({}, { sandbox });
  return (await once('perf record -N -B -e cpu-clock:u -o "$TMPDIR/data" true >&2 && echo 1')).ok;
}
