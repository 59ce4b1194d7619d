import { expect, test } from 'vitest';
import { packagePath } from '../../src/system/folders.js';
import { readJson } from '../helpers/files.js';
import { pawl } from '../helpers/pawl.js';

test("pawl's own skill passes its check, and the plugin has the package's version", async () => {
  const result = await pawl(['skill', 'check', packagePath('skills/pawl'), '--host', 'portable', '--json']);
  expect([result.code, result.json().skills[0].findings]).toEqual([0, []]);
  expect(readJson(packagePath('.claude-plugin/plugin.json'))).toMatchObject({
    name: 'pawl',
    version: readJson(packagePath('package.json')).version,
  });
});
