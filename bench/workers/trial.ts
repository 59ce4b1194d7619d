import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { commitTree, editTree, mergeTree, writeBlob } from '../../src/git/commits.js';
import type { Repo } from '../../src/git/git.js';
import { takeBaseline } from '../../src/measure/baseline/baseline.js';
import { selectWinners, type TournamentResult } from '../../src/measure/verdict/select-winners.js';
import type { CandidateCommit, MeasureContext } from '../../src/measure/verdict/types.js';
import type { WorkerEvent } from '../../src/remote/worker/worker.js';

export interface Fleet {
  /** For each worker, the size of the bundle that each of its jobs took. */
  bytes: number[][];
  stop(): Promise<void>;
}

/** Real `pawl worker` processes, one for each factor, which the benchmark sees as `SLOWNESS`. */
export async function startFleet(url: string, folder: string, slowness: number[]): Promise<Fleet> {
  const workers = slowness.map((factor) => {
    const child = spawn(
      process.execPath,
      ['dist/pawl.cjs', 'worker', '--queue', url, '--dir', folder, '--yes', '--json'],
      {
        env: { ...process.env, SLOWNESS: String(factor) },
        stdio: ['ignore', 'pipe', 'ignore'],
      },
    );
    const bytes: number[] = [];
    const ended = once(child, 'close');
    const ready = new Promise((resolve, reject) => {
      ended.then(() => reject(new Error('A worker did not start.')), reject);
      createInterface(child.stdout).on('line', (line) => {
        const event = JSON.parse(line) as WorkerEvent;
        if (event.type === 'ready') resolve(undefined);
        if (event.type === 'ended') bytes.push(event.bytes);
      });
    });
    return { child, bytes, ready, ended };
  });
  await Promise.all(workers.map(({ ready }) => ready));
  return {
    bytes: workers.map(({ bytes }) => bytes),
    async stop() {
      for (const { child } of workers) child.kill();
      await Promise.all(workers.map(({ ended }) => ended));
    },
  };
}

/** A commit that adds one line, in a file of its own under parts/. Its id is the same in every run. */
export async function withPart(repo: Repo, base: string, id: string, line: string): Promise<CandidateCommit> {
  const object = await writeBlob(repo, Buffer.from(`${line}\n`));
  const tree = await editTree(repo, base, [{ path: `parts/${id}`, mode: '100644', object }]);
  return { id, commit: await commitTree(repo, { tree, parents: [base], message: id, date: new Date(1e12) }) };
}

/** Takes the baseline, and returns a function that plays a round against it. The noise estimate carries over. */
export async function prepareRounds(
  repo: Repo,
  context: MeasureContext,
  start: string,
): Promise<(candidates: CandidateCommit[], seed: number) => Promise<TournamentResult>> {
  const baseline = await takeBaseline(context, start);
  if ('failed' in baseline) throw new Error(baseline.failed.message);
  const { scored } = baseline;
  let { noise } = baseline;
  return async (candidates, seed) => {
    const result = await selectWinners(
      { ...context, seed },
      {
        incumbent: scored,
        baseline: scored,
        noise,
        candidates,
        async stack(tip, { commit }) {
          const tree = await mergeTree(repo, tip, commit);
          if (tree === undefined) throw new Error('Separate files cannot conflict.');
          return { commit: await commitTree(repo, { tree, parents: [tip, commit], message: 'Merge' }) };
        },
        checkOutputs: async () => undefined,
        veto: async () => undefined,
      },
    );
    noise = result.noise;
    return result;
  };
}
