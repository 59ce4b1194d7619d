import { expect, test } from 'vitest';
import { git } from '../../helpers/git.js';
import { BRANCH, SUMS, scenario } from '../../helpers/scenario.js';

const settingsOf = async (options) => (await scenario(options)).json('config/settings.json');

test.each([
  ['eslint -c lint.config.js index.js test && node run.js', ['lint.config.js', 'run.js'], ['index.js']],
  ['python -m mypy lib.py && python run.py', ['run.py'], ['lib.py']],
  ['cc -O2 lib.c check.c -o check && ./check', ['check.c'], ['lib.c']],
  ['cc lib.c main.c && ./a.out', ['lib.c', 'main.c'], []],
  ['node run.js black index.js', ['run.js', 'index.js'], []],
  ['./configure && make check', ['configure', 'Makefile.in'], []],
])('the script `%s` seals %j and not %j', async (script, sealed, open) => {
  const files = Object.fromEntries([...sealed, ...open].map((name) => [name, '']));
  files['package.json'] = JSON.stringify({ scripts: { test: script } });
  const { sealed_files } = await settingsOf({ files, guard: 'npm test' });
  expect([...sealed, ...open].filter((name) => sealed_files.includes(name))).toEqual(sealed);
});

const UNTIDY = {
  Makefile: '# Run ./configure first.\n',
  configure: 'echo "all:" > Makefile\n',
  'bench.sh': `mkdir -p tests/runs; touch tests/runs/$PAWL_SEED tests/at-$PAWL_SEED.log\n${SUMS['bench.sh']}`,
  'guard.sh': `echo ran > tests/last1.txt; test -s Makefile\n${SUMS['guard.sh']}`,
  'tests/last2.txt': 'expected\n',
};

test('what unchanged code writes under the default seals is output, for runs and for agents', async () => {
  const s = await scenario({
    files: UNTIDY,
    guard: 'sh guard.sh Makefile',
    settings: { setup_command: 'sh configure', check_benchmark: true, number_of_agents: 2 },
  });
  expect(s.json('config/settings.json').output_paths).toEqual([
    'Makefile',
    'tests/at-*.log',
    'tests/runs',
    'tests/last1.txt',
  ]);
  expect(s.setUp.notes.join()).toContain('write to sealed paths: Makefile, ');
  await s.run({
    executor({ entrant, add, write }) {
      add('a.txt', -10);
      for (const path of entrant === 1 ? ['Makefile', 'tests/last1.txt'] : ['tests/last2.txt']) write(path, 'mine');
    },
  });
  expect(s.verdicts(1)).toEqual(['merged', 'sealed_file_violation']);
  expect(git(s.repo, 'diff', '--name-only', 'HEAD', BRANCH)).toBe('a.txt');
});

test.each([
  ['seals that the user chose', { files: UNTIDY, seal: ['tests'] }],
  ['the code of a test', { files: { 'tests/t.sh': '', 'bench.sh': 'echo : > tests/t.sh; echo 1' } }],
  ['names that never repeat', { files: { 'tests/t.sh': '', 'bench.sh': 'mktemp tests/XXXXXXXXXXXXXXXX; echo 1' } }],
])('init does not unseal %s by itself, and names the setting', async (_, options) => {
  await expect(scenario(options)).rejects.toThrow(/wrote to what is sealed.*output_paths/s);
});
