import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { freePort, startRedis } from '../../bench/workers/fleet.js';
import { read, tempFolder } from './files.js';
import { needs } from './needs.js';
import { startPawl, until } from './pawl.js';

export const SECRET = 'a secret that is long enough';
export const PASSWORD = 'pass/w0rd@queue';

/** A Redis with a password for this test alone, and the environment that pawl needs to use it. */
export async function openQueue(context, { lockSeconds = 30, redisArgs = [] } = {}) {
  needs(context, 'redis-server');
  Object.assign(process.env, { PAWL_QUEUE_SECRET: SECRET, PAWL_QUEUE_LOCK_S: String(lockSeconds) });
  const port = await freePort();
  const url = `redis://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`;
  const queue = {
    url,
    port,
    stop: async () => {},
    /** Redis starts with no data each time. */
    async start() {
      queue.stop = await startRedis(port, ['--requirepass', PASSWORD, ...redisArgs]);
    },
    client() {
      const redis = new Redis(url).on('error', () => {});
      context.onTestFinished(() => redis.disconnect());
      return redis;
    },
    /** A `pawl worker` process that is ready for jobs. */
    async spawnWorker(name, args = [], env = {}) {
      const worker = startPawl(['worker', '--queue', url, '--yes', '--name', name, '--dir', tempFolder(), ...args], {
        env,
      });
      context.onTestFinished(async () => {
        worker.child.kill('SIGTERM');
        worker.child.kill('SIGCONT');
        await worker.done;
      });
      await until(() => worker.output.stderr.includes('is waiting for jobs'));
      return worker;
    },
  };
  await queue.start();
  context.onTestFinished(() => queue.stop());
  return queue;
}

/** Lets a test pause a benchmark. `command` records each run's process id, then waits from `shut()` until `open()`. */
export function pausableBenchmark(context) {
  const folder = tempFolder({ runs: '' });
  const shut = join(folder, 'shut');
  const gate = {
    command: `echo $$ >> ${folder}/runs; while [ -e ${shut} ]; do sleep 0.1; done`,
    shut: () => writeFileSync(shut, ''),
    open: () => rmSync(shut, { force: true }),
    /** The process ids of the runs so far. */
    runs: () => read(folder, 'runs').split('\n').filter(Boolean).map(Number),
    ended: (pid) => until(() => !isRunning(pid)),
  };
  context.onTestFinished(gate.open);
  return gate;
}

function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !(existsSync('/proc') && /\) Z /.test(read(`/proc/${pid}/stat`)));
  } catch {
    return false;
  }
}
