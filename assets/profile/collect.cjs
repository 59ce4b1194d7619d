// Gathers what the profilers recorded, and prints it in the form that src/measure/profile/recordings.ts reads.
// A sample is `[milliseconds, frames]`, and a frame is `[name, path, line]`. The innermost frame comes first.
const { createReadStream, existsSync, readdirSync, readFileSync, statSync } = require('node:fs');
const { join } = require('node:path');
const { createInterface } = require('node:readline');
const { gzipSync } = require('node:zlib');
const { readPerf } = require('./read-perf.cjs');
const { readPprof } = require('./read-pprof.cjs');
const { trackedFile } = require('./sources.cjs');

const frameIds = new Map();

/** Keeps only the frames in tracked files, each once in a stack, and adds up equal stacks. */
async function condense(pid, profiler, samples) {
  const times = new Map();
  for await (const [ms, frames] of samples) {
    const ids = frames.flatMap(([name, path, line]) => {
      const file = trackedFile(path);
      if (!file) return [];
      const key = JSON.stringify({ name, file, line });
      if (!frameIds.has(key)) frameIds.set(key, frameIds.size);
      return frameIds.get(key);
    });
    const stack = JSON.stringify([...new Set(ids)]);
    times.set(stack, (times.get(stack) ?? 0) + ms);
  }
  return { pid, profiler, stacks: [...times].map(([stack, ms]) => ({ ms, frames: JSON.parse(stack) })) };
}

async function* readLines(path) {
  // A process that was killed may have left half a line.
  for await (const line of createInterface({ input: createReadStream(path) }))
    if (/^\[[^,]*,\[(.*\d\])?\]\]$/.test(line)) yield JSON.parse(line);
}

async function collect() {
  const [folder, perfData, perfFault] = ['samples', 'perf.data', 'perf-fault'].map((name) => join(__dirname, name));
  const recordings = [];
  const goProcesses = new Set();
  for (const name of readdirSync(folder)) {
    const [path, pid] = [join(folder, name), name.split('.')[0]];
    if (name.endsWith('.jsonl')) recordings.push(await condense(pid, 'hook', readLines(path)));
    // Go leaves the file empty, or with only its header, if the program ends without stopping the profile.
    else if (statSync(path).size > 10) {
      recordings.push(await condense(pid, 'hook', readPprof(readFileSync(path))));
      goProcesses.add(pid);
    }
  }
  for (const [pid, samples] of existsSync(perfData) ? await readPerf(perfData) : [])
    if (!goProcesses.has(pid)) recordings.push(await condense(pid, 'perf', samples));
  const collected = {
    frames: [...frameIds.keys()].map((key) => JSON.parse(key)),
    recordings: recordings.filter(({ stacks }) => stacks.some(({ frames }) => frames.length > 0)),
    perf_fault: existsSync(perfFault) ? readFileSync(perfFault, 'utf8') : undefined,
  };
  console.log(gzipSync(JSON.stringify(collected)).toString('base64'));
}

collect().catch((error) => {
  console.error(`The samples could not be read. ${error.message}`);
  process.exitCode = 1;
});
