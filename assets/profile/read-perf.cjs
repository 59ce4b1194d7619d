// Reads a recording of perf, and finds the source of each address in the project's own binaries.
const { spawn, spawnSync } = require('node:child_process');
const { closeSync, existsSync, openSync, readSync, realpathSync } = require('node:fs');
const { createInterface } = require('node:readline');
const { definitionAbove, findDefinition, plainName } = require('./find-definition.cjs');
const { remembered, top, trackedFile } = require('./sources.cjs');

const BUILD_FOLDERS = [top, '/tmp', process.env.TMPDIR, process.env.CARGO_TARGET_DIR]
  .filter((folder) => folder && existsSync(folder))
  .map((folder) => `${realpathSync(folder)}/`);

/** Whether the project may have built a binary. Compilers, interpreters and system libraries are elsewhere. */
const mayBeBuilt = remembered(
  (binary) =>
    BUILD_FOLDERS.some((folder) => binary.startsWith(folder)) &&
    !binary.includes('/node_modules/') &&
    existsSync(binary),
);

/** Returns a list of samples for each process id. */
async function readPerf(file) {
  const { samples, places } = await readStacks(file);
  for (const [binary, byOffset] of places) addFrames(binary, [...byOffset.values()]);
  const byProcess = new Map();
  for (const { pid, ms, stack } of samples) {
    if (!byProcess.has(pid)) byProcess.set(pid, []);
    byProcess.get(pid).push([ms, stack.flatMap(({ frames }) => frames)]);
  }
  return byProcess;
}

async function readStacks(file) {
  const args = ['script', '--input', file, '--fields', 'pid,period,ip,sym,dso', '--no-inline'];
  const perf = spawn('perf', args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = new Promise((resolve) => perf.on('close', resolve));
  const [samples, places] = [[], new Map()];
  let depth = 0;
  for await (const line of createInterface({ input: perf.stdout })) {
    const [, pid, nanoseconds] = /^ *(\d+) +(\d+) *$/.exec(line) ?? [];
    if (pid) {
      samples.push({ pid, ms: nanoseconds / 1e6, stack: [] });
      depth = 0;
    }
    const [, address, symbol, binary] = /^\t *([\da-f]+) (.*?) \(([/[].*)\)$/.exec(line) ?? [];
    if (!address) continue;
    // A caller's address is where its call returns to, which may be in the next inlined function.
    const offset = Number.parseInt(address, 16) - (depth++ > 0 ? 1 : 0);
    if (!mayBeBuilt(binary)) continue;
    if (!places.has(binary)) places.set(binary, new Map());
    const byOffset = places.get(binary);
    if (!byOffset.has(offset)) byOffset.set(offset, { offset, symbol });
    samples.at(-1).stack.push(byOffset.get(offset));
  }
  if ((await ended) !== 0) throw new Error('`perf script` could not read the recording.');
  return { samples, places };
}

/** Gives each place its `frames`: from the debug information, with inlined functions, or else from its symbol. */
function addFrames(binary, places) {
  const segments = loadedSegments(binary);
  const addresses = places.map(({ offset }) => {
    const segment = segments.find(({ start, size }) => offset >= start && offset < start + size);
    return segment ? (offset - segment.start + segment.address).toString(16) : '0';
  });
  const options = { input: `${addresses.join('\n')}\n`, encoding: 'utf8', maxBuffer: 2 ** 29 };
  const { stdout } = spawnSync('addr2line', ['-a', '-f', '-i', '-C', '-e', binary], options);
  const answers = (stdout ?? '').split(/^0x[\da-f]+\n/m).slice(1);
  for (const [at, place] of places.entries()) {
    const found = [...(answers[at] ?? '').matchAll(/^(.*)\n(.+):([1-9]\d*)\b.*\n/gm)];
    place.frames =
      found.length === 0
        ? findDefinition(place.symbol)
        : found.flatMap(([, symbol, path, line]) => {
            const [name, file] = [plainName(symbol), trackedFile(path)];
            return file ? [[name, `${top}/${file}`, definitionAbove(name, file, Number(line))]] : [];
          });
  }
}

/** perf gives offsets in the file, and addr2line takes addresses. The program headers of a 64-bit ELF file relate them. */
function loadedSegments(binary) {
  const [head, descriptor] = [Buffer.alloc(4096), openSync(binary)];
  readSync(descriptor, head);
  closeSync(descriptor);
  if (head.toString('latin1', 0, 6) !== '\x7fELF\x02\x01') return [];
  const word = (at) => Number(head.readBigUInt64LE(at));
  return Array.from({ length: head.readUInt16LE(56) }, (_, index) => word(32) + index * 56)
    .filter((at) => at + 56 <= head.length && head.readUInt32LE(at) === 1)
    .map((at) => ({ start: word(at + 8), address: word(at + 16), size: word(at + 32) }));
}

module.exports = { readPerf };
