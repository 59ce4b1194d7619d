// What the benchmark and the tests of workers share.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import type { Bench } from '../../src/measure/runner.js';
import { BENCH } from '../verdict/machine.js';

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A Redis of our own on loopback, which keeps nothing on disk. Returns the function that kills it. */
export async function startRedis(port: number, options: string[] = []): Promise<() => Promise<void>> {
  const args = ['--bind', '127.0.0.1', '--port', String(port), '--save', '', '--dir', tmpdir(), ...options];
  const server = spawn('redis-server', args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(server, 'exit');
  let log = '';
  await new Promise((ready, failed) => {
    server.stdout.on('data', (text) => {
      log += text;
      if (/ready to accept/i.test(log)) ready(undefined);
    });
    ended.then(() => failed(new Error(`redis-server did not start:\n${log}`)), failed);
  });
  return async () => {
    server.kill('SIGKILL');
    await ended;
  };
}

export function benchOf(command: string, changes: Partial<Bench> = {}): Bench {
  return { ...BENCH, benchmark_command: command, ...changes };
}
