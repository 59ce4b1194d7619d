// A preload (`node --import`) that sends its own process SIGKILL at a chosen step, for testing what a restart recovers.
//
//   KILL_AT=N      die at the Nth step. Unset: never
//   KILL_LOG=FILE  append one line for each step, so that an undisturbed run shows how many there are
//   KILL_ON=a,b    count only these kinds. Default: all
//
// Kinds of step: `fsync` (data is on the disk: an append is done, or a temporary file is not yet renamed), `rename` (a file
// has been replaced), `git_start` (git is under way) and `git_end` (git is done, and nobody has heard of it yet).
import childProcess from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { basename } from 'node:path';
import { isMainThread } from 'node:worker_threads';

const { KILL_AT, KILL_LOG, KILL_ON } = process.env;
// Agents and benchmarks inherit the environment, and are not the ones under test.
for (const name of ['KILL_AT', 'KILL_LOG', 'KILL_ON']) delete process.env[name];

let steps = 0;

function step(kind, detail) {
  if (!isMainThread || (KILL_ON && !KILL_ON.split(',').includes(kind))) return;
  if (KILL_LOG) fs.appendFileSync(KILL_LOG, `${kind} ${JSON.stringify(detail)}\n`);
  if (++steps === Number(KILL_AT)) process.kill(process.pid, 'SIGKILL');
}

function after(owner, name, observe) {
  const original = owner[name];
  owner[name] = (...args) => {
    const result = original(...args);
    observe(args, result);
    return result;
  };
}

const opened = new Map();
after(fs, 'openSync', ([path], descriptor) => opened.set(descriptor, String(path)));
after(fs, 'fsyncSync', ([descriptor]) => step('fsync', opened.get(descriptor)));
after(fs, 'renameSync', ([, to]) => step('rename', String(to)));
after(childProcess, 'spawn', ([program, args], child) => {
  if (basename(program) !== 'git') return;
  step('git_start', args);
  child.once('exit', () => step('git_end', args));
});
syncBuiltinESMExports();
