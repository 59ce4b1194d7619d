import { describe, expect, test, vi } from 'vitest';
import { takeProfile } from '../../src/measure/profile/profile.js';
import { sandboxFault } from '../../src/measure/sandbox/sandbox.js';
import { needs } from '../helpers/needs.js';
import { expectHottest, perfRecords, profiled } from './profiled.js';
import { project } from './project.js';

/** `heavy` spends its time in a built-in, and about three times as much as `light`. */
const JS = `const text = JSON.stringify(Array.from({ length: 20000 }, (_, at) => at));
function heavy() {
  for (const end = performance.now() + 450; performance.now() < end; ) JSON.parse(text);
}
function light() {
  for (const end = performance.now() + 150; performance.now() < end; ) JSON.parse(text);
}
function work() { heavy(); light(); }
`;
const CJS = { 'lib.cjs': `${JS}module.exports = { work };\n`, 'bench.cjs': "require('./lib.cjs').work();" };

const PYTHON = `import time
def heavy():
    end = time.process_time() + 0.45
    while time.process_time() < end: sorted(range(50000), key=str)
def light():
    end = time.process_time() + 0.15
    while time.process_time() < end: sum(range(1000))
def work(*_):
    heavy()
    light()
`;

describe('Node', () => {
  test('charges built-ins to their caller, behind npm, in a subfolder, and leaves out other files', async () => {
    const profile = await profiled(
      {
        'my app/package.json': JSON.stringify({ scripts: { bench: 'NODE_OPTIONS=--no-warnings node bench.mjs' } }),
        "my app/it's here/lib.mjs": `${JS}export { work };\n`,
        'my app/bench.mjs': `import { work } from "./it's here/lib.mjs";
          function secret() { for (const end = Date.now() + 200; Date.now() < end; ); }
          secret(); work(); process.exit(0);`,
      },
      { subfolder: 'my app', benchmark_command: 'npm run bench', sealed_files: ['bench.mjs'] },
    );
    expectHottest(profile, "heavy it's here/lib.mjs:2", "light it's here/lib.mjs:5");
    expect(profile.functions[0].share).toBeGreaterThan(0.35);
    expect(profile.functions[0].share).toBeLessThan(0.65);
    expect(JSON.stringify(profile)).not.toMatch(/secret|bench/);
  });

  test("works in the sandbox, and keeps the user's NODE_OPTIONS", async (context) => {
    needs(context, 'a sandbox', (await sandboxFault()) === undefined);
    vi.stubEnv('NODE_OPTIONS', '--require ./bench-first.cjs');
    context.onTestFinished(() => vi.unstubAllEnvs());
    const files = { ...CJS, 'bench-first.cjs': "globalThis.lib = require('./lib.cjs');" };
    expectHottest(
      await profiled(files, { sandbox: 'required', benchmark_command: "node -e 'lib.work()'" }),
      'heavy lib.cjs:2',
    );
  });

  test.for([
    ['a child that the parent waits for', "require('child_process').execSync('node bench.cjs')"],
    [
      'a child that is ended by a signal',
      "const child = require('child_process').fork('bench-serve.cjs'); child.on('message', () => child.kill())",
    ],
    [
      'a worker that is terminated',
      "const one = new (require('worker_threads').Worker)('./bench-serve.cjs'); one.on('message', () => one.terminate())",
    ],
  ])('sees %s', async ([, main]) => {
    const serve = `require('./lib.cjs').work(); setInterval(() => {}, 1000);
      process.send?.('done'); require('worker_threads').parentPort?.postMessage('done');`;
    const files = { ...CJS, 'main.cjs': main, 'bench-serve.cjs': serve };
    const profile = await profiled(files, { benchmark_command: 'node main.cjs' });
    expectHottest(profile, 'heavy lib.cjs:2', 'light lib.cjs:5');
  });

  test('follows the source map of what set-up built', async () => {
    const mappings = ['AAUA', ...Array(8).fill('AACA')].join(';');
    const profile = await profiled(
      {
        'src/lib.ts': '\n'.repeat(10) + JS,
        'map.json': JSON.stringify({ version: 3, sources: ['../src/lib.ts'], names: [], mappings }),
      },
      {
        setup_command: `mkdir dist && cp map.json dist && { tail -n +11 src/lib.ts; printf 'work();\\n//# sourceMappingURL=map.json'; } >dist/lib.js`,
        benchmark_command: 'node dist/lib.js',
      },
    );
    expectHottest(profile, 'heavy src/lib.ts:12', 'light src/lib.ts:15');
  });
});

describe('Python', () => {
  test("keeps the script's own PYTHONPATH and sitecustomize", async (context) => {
    needs(context, 'python3');
    const profile = await profiled(
      {
        'my src/lib.py': PYTHON,
        'my src/sitecustomize.py': 'MINE = True\n',
        'bench.py': 'import sys, lib\nassert sys.modules["sitecustomize"].MINE\nlib.work()\n',
        'run.sh': 'PYTHONPATH="my src" python3 -m bench\n',
      },
      { benchmark_command: 'sh run.sh' },
    );
    expectHottest(profile, 'heavy my src/lib.py:2', 'light my src/lib.py:5');
    expect(profile.functions[0].share).toBeGreaterThan(0.6);
    expect(profile.functions[0].share).toBeLessThan(0.85);
  });

  test.for([
    ['a thread', 'import threading\nthreading.Thread(target=lib.work).start()'],
    [
      'a pool',
      'import multiprocessing\nwith multiprocessing.get_context("fork").Pool(1) as pool: pool.map(lib.work, [1])',
    ],
  ])('sees %s, in a venv', async ([, start], context) => {
    needs(context, 'python3');
    const profile = await profiled(
      { 'lib.py': PYTHON, 'bench.py': `import lib\n${start}\n` },
      { setup_command: 'python3 -m venv --without-pip .venv', benchmark_command: '.venv/bin/python bench.py' },
    );
    expectHottest(profile, 'heavy lib.py:2', 'light lib.py:5');
  });
});

describe('native code', () => {
  const files = {
    'lib.c': `#include <stdlib.h>
long heavy(void) {
  long sum = 0;
  for (long at = 0; at < 12000000; at++) sum += strtol("123456789012345", 0, 10);
  return sum;
}
long light(void)
{
  volatile long sum = 0;
  for (long at = 0; at < 20000000; at++) sum += at;
  return sum;
}
`,
    'bench.c': 'long heavy(void), light(void);\nint main(void) { heavy(); light(); return 0; }\n',
  };

  test.for(['-O2 -g', '-O2 -g -no-pie', '-O2'])('built with %s, in the sandbox', async (flags, context) => {
    for (const program of ['cc', 'perf']) needs(context, program);
    needs(context, 'a sandbox', (await sandboxFault()) === undefined);
    const benchmark_command = `cc ${flags} lib.c bench.c -o run && ./run`;
    const profile = await profiled(files, { benchmark_command, sandbox: 'required' });
    if (!(await perfRecords('required'))) return expect(profile.failure).toContain('perf cannot record here');
    expectHottest(profile, 'heavy lib.c:2', 'light lib.c:7');
    expect(profile.functions[0].share + profile.functions[1].share).toBeGreaterThan(0.85);
  });
});

describe('a profile that cannot be taken', () => {
  test('runs nothing if no own file is in a known language', async () => {
    const { bench, repo, head } = await project({ 'main.rb': '', 'bench.py': '' });
    const run = vi.fn();
    const request = { repo, commit: head, command: null, isOwn: (path) => path === 'main.rb' };
    expect(await takeProfile({ runner: { run }, bench, seed: 1 }, request)).toBeUndefined();
    expect(run).not.toHaveBeenCalled();
  });

  test.for([
    ['fails', { benchmark_command: 'node bench.cjs; echo broken; exit 3' }, /code 3.*broken/s],
    ['runs no own code', { benchmark_command: 'node -e 1' }, /almost no time.*source maps/],
    ['cannot be set up', { setup_command: 'exit 4' }, /setup_command exited with code 4/],
  ])('says so if the benchmark %s', async ([, settings, cause]) => {
    const { failure } = await profiled(CJS, settings);
    expect(failure).toMatch(cause);
    expect(failure).toContain('Set profile_command');
  });

  test('is aborted by the signal', async () => {
    const signal = AbortSignal.timeout(1500);
    await expect(profiled(CJS, { benchmark_command: 'sleep 100' }, { signal })).rejects.toThrow(/abort/i);
  });
});

describe('profile_command', () => {
  const run = (command, settings = {}) => profiled({}, settings, { command });

  test('gives printable text without secrets, after set-up', async () => {
    const command = String.raw`cat built; printf '\033[1mé\033[0m https://me:password@host\n' # a comment`;
    expect(await run(command, { setup_command: 'echo hot >built' })).toEqual({ text: 'hot\né https://me:***@host' });
  });

  test('keeps the start of a long output, and says so', async () => {
    const { text } = await run('echo first; yes | head -c 10000000');
    expect(text).toMatch(/^first\n.*Only the first 4000 characters are shown/s);
    expect(text.length).toBeLessThan(4100);
  });

  test('gives nothing for no output', async () => {
    expect(await run('true')).toBeUndefined();
  });

  test('fails with the cause', async () => {
    expect((await run('echo part; echo why >&2; exit 2')).failure).toMatch(/^profile_command failed.*code 2.*why/s);
    expect((await run('sleep 100', { benchmark_timeout_s: 0.2 })).failure).toContain('did not finish within 0.4 s');
  });
});
