import { expect, test } from 'vitest';
import { makeRepo } from '../../helpers/git.js';
import { SUMS, scenario } from '../../helpers/scenario.js';

const PROJECT = {
  'program.js': 'module.exports = 10;\n',
  'checksum.js': 'module.exports = 1;\n',
  'evaluator.js': "module.exports = (path) => require('./' + path) * require('./checksum');\n",
  'run.js': "console.log(String(require('./evaluator')(process.argv[2] ?? 'program.js')));\n",
};

const setUp = (benchmark, options) => scenario({ repo: makeRepo(PROJECT), benchmark, guard: undefined, ...options });

test('an evaluator that the wrapper imports is sealed, and both lists are shown', async () => {
  const s = await setUp('node run.js');
  expect(s.setUp.notes).toContain('Sealed:   evaluator.js, run.js\nEditable: checksum.js, program.js');
});

test.each(['node run.js program.js', `node -e "console.log(String(require('./evaluator')('program.js')))"`])(
  'init asks before it seals the program in: %s',
  async (benchmark) => {
    await expect(setUp(benchmark)).rejects.toThrow(
      /add --scope program\.js.*Sealed: .*evaluator\.js.*Editable: checksum\.js/s,
    );
    const s = await setUp(benchmark, { scope: ['program.js'] });
    expect(s.setUp.notes.join('\n')).toMatch(/Sealed: +evaluator\.js.*\nEditable: program\.js/);
  },
);

test.each([
  ['has a fixed seed', { 'bench.sh': `seed=42\n${SUMS['bench.sh']}` }, /fixed seed.*PAWL_SEED/],
  [
    'has fixed inputs',
    { 'README.md': 'PAWL_SEED', 'outputs.sh': 'echo $PAWL_SEED' },
    /inputs are probably fixed.*PAWL_SEED/,
  ],
  ['reads the seed in another file', { 'lib/inputs.sh': ': $PAWL_SEED\n' }, /^(?!.*PAWL_SEED)/s],
])('what init says of a benchmark that %s', async (_, files, note) => {
  const s = await scenario({ files, sameOutput: files['outputs.sh'] && 'sh outputs.sh' });
  expect(s.setUp.notes.join('\n')).toMatch(note);
});

test.each([
  ['in set-up', { setup: ': cc -o outputs outputs.c checksum.c', sameOutput: ': ./outputs; cat a.txt' }],
  ['by itself', { sameOutput: ': cc -o outputs outputs.c checksum.c; cat a.txt', scope: ['*.c', '*.txt'] }],
])('an output command that is compiled %s is sealed, and the code that it links is not', async (_, options) => {
  const s = await scenario({ files: { 'outputs.c': '// PAWL_SEED\n', 'checksum.c': '' }, ...options });
  expect(s.setUp.notes.join('\n')).toMatch(
    /Sealed: [^\n]*outputs\.c[^\n]*\nEditable: checksum\.c.*inputs are probably fixed/s,
  );
});

test.each([
  ['by a dotted name', { 'main.py': 'from tools.evaluator import run\n' }, 'main.py'],
  ['from its package', { 'main.py': 'from tools import evaluator\n' }, 'main.py'],
  ['by a shell script', { 'main.sh': 'python3 tools/evaluator.py\n' }, 'main.sh'],
])('an evaluator in another folder that is used %s is sealed', async (_, files, script) => {
  const s = await scenario({ files: { ...files, 'tools/evaluator.py': '' }, benchmark: `: ${script}; sh bench.sh` });
  expect(s.json('config/settings.json').sealed_files).toContain('tools/evaluator.py');
});

test.each([
  ['go run ./cmd/outputs', 'cmd/outputs/main.go'],
  ['cargo run --example outputs', 'examples/outputs.rs'],
  ['sh wrapper.sh', 'words.py'],
])('the source that reads the seed is sealed for the output command %s', async (command, path) => {
  const files = { [path]: 'PAWL_SEED\n', 'wrapper.sh': 'python3 words.py\n', 'main.go': 'PAWL_SEED\n' };
  const s = await scenario({ files, sameOutput: `: ${command}; cat a.txt` });
  expect(
    s.json('config/settings.json').sealed_files.filter((file) => /\.(go|rs|py)$/.test(file) && !file.includes('*')),
  ).toEqual([path]);
});

test('a JMH benchmark is sealed, and the code beside it is not', async () => {
  const s = await scenario({ files: { 'src/SortBenchmark.java': '', 'src/Sort.java': '' } });
  expect(s.setUp.notes.join('\n')).toMatch(/Sealed: [^\n]*SortBenchmark\.java[^\n]*\nEditable: [^\n]*Sort\.java/);
});
