import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { read, tempFolder } from '../helpers/files.js';
import { commit, git, makeRepo } from '../helpers/git.js';
import { pawl, startPawl, until } from '../helpers/pawl.js';
import { openQueue, pausableBenchmark } from '../helpers/queue.js';
import { BRANCH, commandAgent, SUMS, scenario } from '../helpers/scenario.js';

/** Two gains that stack, and a regression. */
const executor = ({ entrant, add }) =>
  add(
    ...[
      ['a.txt', -10],
      ['b.txt', -5],
      ['c.txt', 7],
    ][entrant - 1],
  );

const outcome = (project) => ({
  verdicts: project.verdicts(1),
  merges: project.merges(),
  tree: git(project.repo, 'rev-parse', `${BRANCH}^{tree}`),
});

let local: unknown;
beforeAll(async () => {
  const project = await scenario();
  await project.run({ executor });
  local = outcome(project);
  expect(local).toMatchObject({ verdicts: ['merged', 'merged', 'regression'] });
});

/** A project on a queue with real workers, whose first benchmark runs will hang until the gate opens. */
async function prepare(context, names, settings = {}) {
  const [queue, gate] = [await openQueue(context, { lockSeconds: 2 }), pausableBenchmark(context)];
  const workers = await Promise.all(names.map((name) => queue.spawnWorker(name)));
  const project = await scenario({
    benchmark: `${gate.command}; sh bench.sh`,
    settings: { queue_url: queue.url, ...settings },
  });
  const before = gate.runs().length;
  gate.shut();
  /** Waits until every worker is in a run, and gives those runs' processes. */
  const held = () => until(() => gate.runs().length >= before + names.length && gate.runs().slice(before));
  return { queue, gate, workers, project, held };
}

it('merges as a local run does when a worker is killed in mid-job', async (context) => {
  const { gate, workers, project, held } = await prepare(context, ['doomed', 'spared']);
  const running = project.run({ executor });
  await held();
  workers[0].child.kill('SIGKILL');
  gate.open();
  await running;
  expect(project.warnings()).toContain('Worker doomed stopped answering, so spared runs its job again.');
  expect(outcome(project)).toEqual(local);
});

it('merges as a local run does when a worker is paused past its lock, and then wakes', async (context) => {
  const { gate, workers, project, held } = await prepare(context, ['paused', 'awake']);
  const running = project.run({ executor });
  await held();
  workers[0].child.kill('SIGSTOP');
  gate.open();
  await until(() => project.warnings().includes('Worker paused stopped answering'));
  const logged = workers[0].output.stderr.length;
  workers[0].child.kill('SIGCONT');
  await until(() => /: (measured|cancelled)[^\n]*\n/.test(workers[0].output.stderr.slice(logged)));
  await running;
  expect(outcome(project)).toEqual(local);
});

it('merges as a local run does when Redis restarts empty', async (context) => {
  const { queue, gate, workers, project, held } = await prepare(context, ['only']);
  const running = project.run({ executor });
  await held();
  await queue.stop();
  gate.open();
  await until(() => project.warnings().includes('Cannot use the queue'));
  await queue.start();
  await running;
  expect(outcome(project)).toEqual(local);
  expect(workers[0].child.exitCode).toBeNull();
});

it('cancels jobs on `pawl stop`, drops those of a killed coordinator, and resumes to the same merges', async (context) => {
  const agent = commandAgent(`{ executor: ${executor} }`).spec;
  const { queue, gate, workers, project, held } = await prepare(context, ['only']);
  project.set({ agent });
  const inRepo = { cwd: project.repo };
  const start = () => {
    const loop = startPawl(['run', '--rounds', '1', '--yes'], inRepo);
    context.onTestFinished(() => loop.child.kill('SIGKILL'));
    return loop;
  };

  const stopped = start();
  const [first] = await held();
  const status = await pawl(['status'], inRepo);
  expect(status.stdout).toContain('only: busy');
  expect(await pawl(['stop'], inRepo)).toMatchObject({ code: 0 });
  await gate.ended(first);
  await until(() => workers[0].output.stderr.includes('cancelled by its loop'));

  const killed = start();
  const second = await until(async () => (await held())[1]);
  killed.child.kill('SIGKILL');
  await gate.ended(second);
  await until(() => workers[0].output.stderr.includes('its loop is gone'));
  const redis = queue.client();
  await until(async () => (await redis.scard('pawl:loops')) === 0);
  expect(await held()).toEqual([first, second]);

  gate.open();
  const resumed = await start().done;
  expect(resumed).toMatchObject({ code: 0 });
  expect(outcome(project)).toEqual(local);

  const printed = [status, await stopped.done, resumed, workers[0].output].map((run) => run.stdout + run.stderr);
  expect(printed.join()).not.toContain('w0rd');
  // The user put it in the settings. It may be nowhere else.
  const holding = execFileSync('grep', ['-rl', 'w0rd', project.root, process.env.HOME], { encoding: 'utf8' });
  expect(holding).toBe(`${join(project.root, 'config/settings.json')}\n`);
});

it('compares on workers with --queue, and loads neither queue library without it', async (context) => {
  const queue = await openQueue(context);
  const worker = await queue.spawnWorker('only');
  const repo = makeRepo(SUMS);
  commit(repo, { 'a.txt': '90\n' });
  const spy = tempFolder({
    'spy.cjs': `process.on('exit', () => require('fs').writeFileSync(__dirname + '/loaded', Object.keys(require.cache).join()));`,
  });
  const compare = async (...flags) => {
    const args = ['compare', 'HEAD~', 'HEAD', '--benchmark', 'sh bench.sh', '--direction', 'lower', '--json', ...flags];
    const result = await pawl(args, { cwd: repo, nodeArgs: ['--require', join(spy, 'spy.cjs')] });
    expect(result.json()).toMatchObject({ verdict: 'better', gain: 10 });
    return ['bullmq', 'ioredis'].filter((name) => read(spy, 'loaded').includes(`node_modules/${name}/`));
  };
  expect(await compare()).toEqual([]);
  expect(await compare('--queue', queue.url)).toEqual(['bullmq', 'ioredis']);
  expect(worker.output.stderr).toContain('measured');
});

it('works under safe.bareRepository=explicit, and masks secrets in its JSON events', async (context) => {
  const queue = await openQueue(context);
  const home = tempFolder({ '.gitconfig': '[safe]\nbareRepository = explicit\n', 'sk-dummy-0123456789/empty': '' });
  const args = ['worker', '--queue', queue.url, '--yes', '--json', '--dir', join(home, 'sk-dummy-0123456789')];
  const worker = startPawl(args, { env: { HOME: home, OPENAI_API_KEY: 'sk-dummy-0123456789' } });
  context.onTestFinished(async () => {
    worker.child.kill('SIGTERM');
    await worker.done;
  });
  await until(() => worker.output.stdout.includes('\n'));
  expect(JSON.parse(worker.output.stdout)).toMatchObject({ type: 'ready', folder: join(home, '[OPENAI_API_KEY]/1') });
  const project = await scenario({ settings: { queue_url: queue.url } });
  await project.run({ executor });
  expect(outcome(project)).toEqual(local);
  expect(worker.output.stdout).toContain('"outcome":"measured"');
});
