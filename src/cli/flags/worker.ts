import type { Command } from 'commander';
import { collect, withExamples } from '../flag-values.js';

export function addWorkerCommand(program: Command): void {
  const worker = program
    .command('worker')
    .description('Measure for loops on other machines, through a Redis or Valkey queue')
    .requiredOption('--queue <url>', 'redis://HOST:PORT, or rediss://… for TLS')
    .option('--tag <tag>', 'what this machine has, for the setting worker_tags (repeatable)', collect)
    .option('--name <name>', 'how samples and `pawl status` name this worker (default: the host and a number)')
    .option('--dir <folder>', "where to keep commits and checkouts (default: in pawl's cache)")
    .option('--shared <folder>', "a folder like the repository's top, which has its shared_paths and submodules")
    .option('--yes', 'consent to running the commands of anyone who has the secret')
    .option('--json', 'print events, one a line')
    .addHelpText(
      'after',
      `
Environment:
  PAWL_QUEUE_SECRET    signs jobs and results; required, and the same on every machine
  PAWL_QUEUE_PASSWORD  the queue's password, if the URL has none
  PAWL_QUEUE_LOCK_S    seconds until a silent worker's job goes to another (default: 30)`,
    )
    .action(async (flags) => (await import('../worker.js')).worker(flags));
  withExamples(worker, 'pawl worker --queue redis://queue.internal:6379 --tag gpu --yes');
}
