const HEAD = '---\nname: demo\ndescription: Tidy tables.\n---\n\n';
const ROOM = 5 * 1024 * 1024 - 400;

const fill = (unit: string, room = ROOM): string => unit.repeat(Math.floor(room / Buffer.byteLength(unit)));
const numbered = (amount: number, line: (index: number) => string): string =>
  Array.from({ length: amount }, (_, index) => line(index)).join('');
const header = (yaml: string): string => `---\nname: demo\ndescription: Tidy tables.\n${yaml}\n---\n\nText.\n`;

/** Files at or beyond the limits, each aimed at one parser or rule that could go quadratic. */
export const HOSTILE: Record<string, () => string> = {
  'over 5 MB': () => HEAD + fill('text\n\n', ROOM + 1000),
  'blank lines': () => HEAD + fill('\n'),
  'plain sections': () => HEAD + fill('## Usage\n\nSome text with `code` in it.\n\n'),
  headings: () => HEAD + fill('## ab\n'),
  'list items': () => HEAD + fill('- - a\n'),
  'quote, then a lazy line': () => HEAD + '> # a\nb\n'.repeat(10_000),
  'deep quotes': () => HEAD + fill('>'),
  'deep lists': () => HEAD + fill('- ').concat('a'),
  'lists 99 deep': () => HEAD + fill(`${'- '.repeat(99)}a\n`),
  'quotes 99 deep': () => HEAD + fill(`${'>'.repeat(99)}a\n\n`),
  'lists 99 deep, long line': () => `${HEAD}${'- '.repeat(99)}a\n${fill('lazy b\n')}`,
  spaces: () => `${HEAD}## a${fill(' ')}b`,
  brackets: () => HEAD + fill('['),
  'half links': () => HEAD + fill('[a]('),
  'half links with pairs': () => HEAD + fill('[a]()'),
  'long half links': () => HEAD + fill(`[a](${'](a)'.repeat(900)} `),
  'one link to fix, often': () => HEAD + fill('[a](x/notes.md)\n'),
  'one link to fix, on one line': () => HEAD + fill('[a](x/notes.md) '),
  'distinct sound links': () => HEAD + numbered(150_000, (index) => `[a](${index}/../notes.md)\n`),
  'one name in the wrong case, often': () => HEAD + fill('See NOTES.md '),
  'one missing script, often': () => HEAD + fill('`references/a.py` '),
  'distinct paths': () => HEAD + numbered(200_000, (index) => `references/${index}.md\n`),
  'half paths': () => `${HEAD}a.b ${fill(`${`${'a.'.repeat(49)}/`.repeat(12)} `)}`,
  definitions: () => HEAD + fill('[a]: b\n'),
  backticks: () => HEAD + numbered(3000, (index) => `a${'`'.repeat(index + 1)}`),
  'code spans': () => HEAD + fill('`a` '),
  fences: () => HEAD + fill('```json\n{a}\n```\n'),
  'open fence': () => `${HEAD}\`\`\`sh\n${fill('a ')}`,
  'open fence, blank lines': () => `${HEAD}\`\`\`sh\na${fill('      \n')}b`,
  'deep JSON': () => `${HEAD}\`\`\`json\n${'['.repeat(90_000)}]\n\`\`\`\n`,
  'JSON of quotes': () => `${HEAD}\`\`\`json\n{${'\\"'.repeat(90_000)}}\n\`\`\`\n`,
  'JSON of spaces': () => `${HEAD}\`\`\`json\n{a]${' '.repeat(90_000)}:${' '.repeat(90_000)}}\n\`\`\`\n`,
  'HTML attributes': () => `${HEAD}<a${fill(' b=c')}`,
  'HTML spaces': () => `${HEAD}<a b${fill(' ')}!`,
  secrets: () => HEAD + fill('sk-ant-'),
  invisible: () => HEAD + fill('a\u200b'),
  'home folders': () => HEAD + fill(' /home/user/'),
  'frontmatter, 5 MB': () => header(fill('a: b\n')),
  'frontmatter, many keys': () => header(numbered(18_000, (index) => `k${index}: 1\n`)),
  'frontmatter, many errors': () => header(fill('a: b: c\n', 190_000)),
  'frontmatter, spaces': () => header(`when_to_use: a${fill(' ', 190_000)}b: c`),
  'frontmatter, deep flow': () => header(`a: ${fill('[', 190_000)}`),
  'frontmatter, deep block': () => header(`a:\n${fill('- ', 190_000)}b`),
  'frontmatter, compact maps': () => header(fill('a: ', 190_000)),
  'frontmatter, alias bomb': () =>
    header(`a0: &a0 [x]\n${numbered(9, (index) => `a${index + 1}: &a${index + 1} [${`*a${index},`.repeat(9)}]\n`)}`),
  'frontmatter, alias loop': () => header('a: &a [*a]'),
};
