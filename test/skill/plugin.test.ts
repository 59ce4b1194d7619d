import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pluginRootOf } from '../../src/skill/plugin.js';
import { tempFolder } from '../helpers/files.js';

test("a plugin's root is the nearest manifest, or the source of a marketplace's entry", () => {
  const plugins = [{ source: './a' }, { source: 'b' }, { source: { source: 'github' } }];
  const top = tempFolder({
    '.claude-plugin/marketplace.json': `\ufeff${JSON.stringify({ metadata: { pluginRoot: './more' }, plugins })}`,
    'a/inner/.claude-plugin/plugin.json': '{}',
    'a/agents/reviewer.md': '',
  });
  const roots = ['a/agents/reviewer.md', 'a/inner/skills/x', 'a/inner', 'more/b/skills/x', 'c/skills/x'];
  expect(roots.map((path) => pluginRootOf(join(top, path)))).toEqual([
    ...['a', 'a/inner', 'a/inner', 'more/b'].map((root) => join(top, root)),
    undefined,
  ]);
});
