import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findRepo } from '../../src/git/repo.js';
import { findSetting } from '../../src/tuner/knobs/data-files.js';
import { knobsAt } from '../../src/tuner/knobs/find.js';
import { literalFor, rewrite } from '../../src/tuner/knobs/knob.js';
import { writeFiles } from '../helpers/files.js';
import { commit, makeRepo } from '../helpers/git.js';

async function find(folder, scope = {}) {
  const { repo } = await findRepo(folder);
  return knobsAt(repo, 'HEAD', { subfolder: '', editable: (path) => !path.includes('sealed'), knobs: [], ...scope });
}

test('finds the knobs in committed, editable code, with ids that stay the same when lines move', async () => {
  const code = 'A = 1 # tune: 1..9\nf(n=2) # tune: 1..9\ng(n=3) # tune: 1..9\n';
  const folder = makeRepo({
    'é: x/a.py': code,
    'sealed.py': 'B = 1 # tune: nonsense',
    'README.md': '    C = 1 # tune: 1..9\n    D = 1 # tune: LOW..HIGH',
    'data.bin': '\0E = 1 # tune: 1..9',
  });
  symlinkSync('F = 1 # tune: 1..9', join(folder, 'link'));
  commit(folder);
  writeFiles(folder, { 'uncommitted.py': 'G = 1 # tune: 1..9' });
  const { knobs, faults } = await find(folder);
  const ids = ['é: x/a.py:A', 'é: x/a.py:n', 'é: x/a.py:n#2'];
  expect([knobs.map((knob) => knob.id), faults]).toEqual([ids, []]);
  commit(folder, { 'é: x/a.py': `import os\n\n${code.replace('A = 1', 'A = 7')}`, 'uncommitted.py': '' });
  expect((await find(folder)).knobs.map(({ id, line }) => [id, line])).toEqual(ids.map((id, k) => [id, k + 3]));
});

test('reads the knobs setting from the subfolder, and reports all faults together', async () => {
  const folder = makeRepo({
    'app/a.json': '{"n": 2}',
    'app/sealed.json': '{"n": 2}',
    'app/b.yaml': 'n: 2 # tune: 1..9\nm: 2 # tune: 3',
  });
  const knobs = ['a.json', 'sealed.json', 'gone.json', 'b.yaml'].map((file) => ({ file, path: 'n', range: '1..9' }));
  const found = await find(folder, { subfolder: 'app', knobs });
  expect(found.knobs.map((knob) => knob.id)).toEqual(['app/b.yaml:n', 'app/a.json:n']);
  expect(found.faults).toEqual([
    expect.stringContaining('app/b.yaml:2: "3" is not a range'),
    expect.stringContaining('n in sealed.json: the file is sealed'),
    expect.stringContaining('n in gone.json: no such file'),
    expect.stringContaining('n in b.yaml: that value is a knob already'),
  ]);
});

test.for([
  ['a.json', '\ufeff{\r\n "é": 1, // c\r\n "a": {"b" : @, "big": 12345678901234567890},}', 'a.b', '1..9', '2', 7, '7'],
  ['a.json', '{"a.b": [0, {"c": @}]}', 'a.b[1].c', '0.0..1.0', '0.50', 1, '1.0'],
  ['a.json', '{"m": "a", "m": @}', 'm', 'a|b', '"a"', '"b"', '"b"'],
  ['a.yml', '\ufeffa:\r\n  - &x @   # keep\r\nb: *x\r\n', 'a.0', '1e-6..1e-2 log', '1.0e-3', 0.00002, '2.0e-5'],
  ['a.yaml', 'x: 1\n---\n"k": {on: @}\n', 'k.on', 'true|false', 'false', 'true', 'true'],
  ['a.yaml', 'm: @\n', 'm', '"a"|"b"', "'a'", "'b'", "'b'"],
])('changes one literal in %s %j', async ([file, template, path, range, before, value, after]) => {
  const text = template.replace('@', before);
  const site = await findSetting({ file, path, range }, text);
  if ('options' in site.range) expect(site.range.options).toContain(value);
  expect(rewrite(Buffer.from(text), [{ site, literal: literalFor(site, value) }]).toString()).toBe(
    template.replace('@', after),
  );
});

test.for([
  ['a.json', '{"a": 1}', 'nothing at that path'],
  ['a.json', '{"n": [1]}', 'not a plain value'],
  ['a.json', '{"n": "1"}', 'not a number'],
  ['a.json', '{"n": 10}', 'not in 1..9'],
  ['a.toml', 'n = 1', 'not valid JSON'],
  ['a.yaml', 'n: [1', 'not valid YAML'],
  ['a.yaml', 'a: &x 1\nn: *x', 'not a plain value'],
])('refuses n in %s %j', async ([file, text, fault]) => {
  expect((await findSetting({ file, path: 'n', range: '1..9' }, text)).fault).toContain(fault);
});
