import { expect, test } from 'vitest';
import { buildProgram } from '../../src/cli/main.js';
import { packagePath } from '../../src/system/folders.js';
import { read, readJson } from '../helpers/files.js';
import { pawl } from '../helpers/pawl.js';

test("pawl's own skill passes its check, and the plugin has the package's version", async () => {
  const result = await pawl(['skill', 'check', packagePath('skills/pawl'), '--host', 'portable', '--json']);
  expect([result.code, result.json().skills[0].findings]).toEqual([0, []]);
  expect(readJson(packagePath('.claude-plugin/plugin.json'))).toMatchObject({
    name: 'pawl',
    version: readJson(packagePath('package.json')).version,
  });
});

test.each(['README.md', 'skills/pawl/SKILL.md', 'docs/repo-loop.md'])(
  '%s names only commands and flags that exist',
  (file) => {
    const lines = [
      ...read(packagePath(file))
        .replaceAll('\\\n', '')
        .matchAll(/(?:^|`)pawl ((?:skill )?[a-z]+)([^`\n]*)/gm),
    ];
    const commands = lines.filter(([whole]) => whole.startsWith('`') || /^pawl \S+( .*[-/"]|$)/.test(whole));
    expect(commands.length).toBeGreaterThan(5);
    for (const [line, name, rest] of commands) {
      const command = name
        .split(' ')
        .reduce((parent, word) => parent?.commands.find((child) => child.name() === word), buildProgram());
      const flags = rest.replace(/"[^"]*"|#.*/g, '').match(/--[a-z-]+/g) ?? [];
      expect(command && ['--help', ...command.options.map(({ long }) => long)], line).toEqual(
        expect.arrayContaining(flags),
      );
    }
  },
);
