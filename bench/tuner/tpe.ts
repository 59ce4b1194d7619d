import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Point } from '../../src/tuner/search/space.js';
import type { Instance } from './problems.js';

interface Tpe {
  version: string;
  search(problem: Instance, seed: number, trials: number): Promise<Point>;
  close(): void;
}

/** Starts Optuna in `python`. The problems stay on this side, so both searches run the same code. */
export async function openTpe(python: string): Promise<Tpe | undefined> {
  const child = spawn(python, ['bench/tuner/tpe.py'], { stdio: ['pipe', 'pipe', 'inherit'] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  child.on('error', (error) => console.error(error.message));
  const greeting = await lines.next();
  if (greeting.done) return undefined;
  const receive = async (): Promise<Point> => JSON.parse((await lines.next()).value);
  const send = (message: unknown): boolean => child.stdin.write(`${JSON.stringify(message)}\n`);
  return {
    version: JSON.parse(greeting.value),
    async search({ ranges, guess, measure }, seed, trials) {
      send({ ranges, guess, seed, trials });
      for (let trial = 0; trial < trials; trial += 1) send(measure(await receive()) ?? null);
      return receive();
    },
    close: () => child.stdin.end(),
  };
}
