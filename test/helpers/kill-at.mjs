// A preload (`node --import`) that sends its own process SIGKILL at a chosen step, for testing what a restart recovers.
//
//   KILL_AT=N      die at the Nth step. Unset: never
//   KILL_NEW=FILE  die at the first step that this file does not list yet, and add it. So each step gets one kill
//   KILL_LOG=FILE  append one line for each step, so that an undisturbed run shows how many there are
//   KILL_ON=a,b    count only these kinds. Default: all. `append` is an `fsync` of a JSON Lines file
//
// Kinds of step: `fsync` (data is on the disk: an append is done, or a temporary file is not yet renamed), `rename` (a
// file was replaced), `git_start` (git is running) and `git_end` (git is done, but pawl has not seen the result).
import childProcess from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { basename } from 'node:path';
import { isMainThread } from 'node:worker_threads';

const { KILL_AT, KILL_NEW, KILL_LOG, KILL_ON } = process.env;
// Agents and benchmarks inherit the environment, and are not the ones under test.
for (const name of ['KILL_AT', 'KILL_NEW', 'KILL_LOG', 'KILL_ON']) delete process.env[name];

let steps = 0;

const killedBefore = new Set(KILL_NEW ? fs.readFileSync(KILL_NEW, 'utf8').split('\n') : []);

/** `identity` distinguishes steps of the same kind and detail, and gives the same result in every process. */
function step(kind, detail, identity) {
  const kinds = kind === 'fsync' && /\.jsonl$/.test(detail) ? [kind, 'append'] : [kind];
  if (!isMainThread || (KILL_ON && !KILL_ON.split(',').some((wanted) => kinds.includes(wanted)))) return;
  const line = `${kind} ${JSON.stringify(detail)}`;
  const key = KILL_NEW && `${withoutVarying(line)} ${createHash('sha1').update(identity()).digest('hex').slice(0, 8)}`;
  if (key && killedBefore.has(key)) return;
  if (key) fs.appendFileSync(KILL_NEW, `${key}\n`);
  if (KILL_LOG) fs.appendFileSync(KILL_LOG, `${line}\n`);
  if (key || ++steps === Number(KILL_AT)) process.kill(process.pid, 'SIGKILL');
}

/** What differs each time a step is taken again. */
const VARYING = [
  /\b[0-9a-f]{40}\b|[0-9a-f-]{36}\b|(?<=[-"])[0-9a-f]{8}\b|"receipt_hash": ?"\w+"/g, // ids
  /\d{8}T\d{9}Z-[0-9a-f]{6}|\d{4}-\d\d-\d\dT[\d:.]+Z/g, // dates
  /\d+(?=\.(prompt|reply|void))|\.\d{4,}|(?<=": ?)[\d.]+/g, // the number of a try, a temporary name, a time
];

const withoutVarying = (text) => VARYING.reduce((rest, pattern) => rest.replace(pattern, ''), text);

function contentOf(path) {
  if (!fs.statSync(path).isFile() || /\.(png|md)(\.\d+)?$/.test(path)) return '';
  const text = fs.readFileSync(path, 'utf8');
  if (!path.endsWith('.jsonl')) return withoutVarying(text);
  const lines = text.trimEnd().split('\n');
  const last = lines.at(-1);
  // The ledger's results do not name their calls, so they are told apart by count.
  if (last.includes('"answered"')) return String(lines.filter((line) => line.includes('"answered"')).length);
  return last.includes('"trial"') ? last : withoutVarying(last);
}

const gitCalls = new Map();

/** The same git command in the same place is told apart by its input, and by how often this process has run it. */
function gitIdentity(words, { cwd, env }, stdin = '') {
  const call = withoutVarying(JSON.stringify([words, cwd, env.GIT_DIR, String(stdin)]));
  gitCalls.set(call, (gitCalls.get(call) ?? 0) + 1);
  return `${call} ${gitCalls.get(call)}`;
}

function after(owner, name, observe) {
  const original = owner[name];
  owner[name] = (...args) => {
    const result = original.apply(owner, args);
    observe(args, result);
    return result;
  };
}

const opened = new Map();
after(fs, 'openSync', ([path], descriptor) => opened.set(descriptor, String(path)));
after(fs, 'fsyncSync', ([descriptor]) =>
  step('fsync', opened.get(descriptor), () => contentOf(opened.get(descriptor))),
);
after(fs, 'renameSync', ([, to]) => {
  // A restart does not read the topic's backup, so a kill there equals a kill at the step before.
  if (!String(to).includes('/.git/pawl/backup/')) step('rename', String(to), () => contentOf(String(to)));
});
after(childProcess, 'spawn', ([program, args, options], child) => {
  if (basename(program) !== 'git') return;
  const words = args.filter((word, at) => word !== '-c' && args[at - 1] !== '-c');
  const input = [];
  if (child.stdin) after(child.stdin, 'end', ([data]) => input.push(data));
  step('git_start', words, () => gitIdentity(['start', ...words], options));
  child.once('exit', () => step('git_end', words, () => gitIdentity(words, options, input)));
});
syncBuiltinESMExports();
