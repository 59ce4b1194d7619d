import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { buildProgram } from '../../src/cli/main.js';
import { packagePath } from '../../src/system/folders.js';
import { read } from '../helpers/files.js';

const docs = readdirSync(packagePath('docs')).filter((name) => name.endsWith('.md'));
const PAGES = ['README.md', 'examples/README.md', 'skills/pawl/SKILL.md', ...docs.map((name) => `docs/${name}`)];

const tokensOf = (file) => new MarkdownIt().parse(read(file), {});
const inlineIn = (file, type) =>
  tokensOf(file).flatMap(({ children }) => children?.filter((token) => token.type === type) ?? []);
const linksIn = (file) => inlineIn(file, 'link_open').map((link) => link.attrGet('href'));

/** The anchors that GitHub gives to the headings. */
function anchorsIn(file) {
  const tokens = tokensOf(file);
  const headings = tokens.filter((_, at) => tokens[at - 1]?.type === 'heading_open');
  return headings.map(({ content }) =>
    content
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.each(PAGES)('every link in %s leads somewhere', (page) => {
  const file = packagePath(page);
  const broken = linksIn(file).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(file), path) : file;
    return !/^https:/.test(link) && !(existsSync(target) && (!anchor || anchorsIn(target).includes(anchor)));
  });
  expect(broken).toEqual([]);
});

test('the index links every page', () => {
  expect([...linksIn(packagePath('docs/README.md')), 'README.md']).toEqual(expect.arrayContaining(docs));
});

test('the manual names only commands and flags that exist', () => {
  const program = buildProgram();
  const lines = PAGES.map((page) => packagePath(page)).flatMap((file) => [
    ...inlineIn(file, 'code_inline').map(({ content }) => content),
    ...tokensOf(file).flatMap(({ info, content }) => (info === 'sh' ? content.replaceAll('\\\n', '').split('\n') : [])),
  ]);
  const commands = lines.flatMap((line) => [...line.matchAll(/^pawl (?!needs|will)((?:skill )?[a-z]+)(.*)/g)]);
  expect(commands.length).toBeGreaterThan(100);
  const wrong = commands.filter(([, name, rest]) => {
    const command = name
      .split(' ')
      .reduce((parent, word) => parent?.commands.find((child) => child.name() === word), program);
    const flags = rest.replace(/"[^"]*"|'[^']*'|#.*/g, '').match(/--[a-z-]+/g) ?? [];
    return !command || flags.some((flag) => !['--help', ...command.options.map(({ long }) => long)].includes(flag));
  });
  expect(wrong.map(([line]) => line)).toEqual([]);
});
