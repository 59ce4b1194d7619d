// Reads a recording of perf, and finds the source of each address in the project's own binaries.
const { spawn, spawnSync } = require('node:child_process');
const { closeSync, existsSync, openSync, readSync, realpathSync } = require('node:fs');
const { createInterface } = require('node:readline');
const { definitionAbove, findDefinition, goFunctionAt, plainName } = require('./find-definition.cjs');
const { dropMappingsAtExec } = require('./repair-perf.cjs');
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
  dropMappingsAtExec(file);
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
  const args = ['script', '--input', file, '--fields', 'pid,period,ip,sym,symoff,dso', '--no-inline'];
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
    const [, address, symbol, into = '0', binary] =
      /^\t *([\da-f]+) (.*?)(?:\+0x([\da-f]+))? \(([/[].*)\)$/.exec(line) ?? [];
    if (!address) continue;
    // A caller's address is where its call returns to, which may be in the next inlined function.
    const offset = Number.parseInt(address, 16) - (depth++ > 0 ? 1 : 0);
    if (!mayBeBuilt(binary)) continue;
    if (!places.has(binary)) places.set(binary, new Map());
    const byOffset = places.get(binary);
    const start = Number.parseInt(address, 16) - Number.parseInt(into, 16);
    if (!byOffset.has(offset)) byOffset.set(offset, { offset, start, symbol });
    samples.at(-1).stack.push(byOffset.get(offset));
  }
  if ((await ended) !== 0) throw new Error('`perf script` could not read the recording.');
  return { samples, places };
}

/** Gives each place its `frames`. */
function addFrames(binary, places) {
  const segments = loadedSegments(binary);
  const addressOf = (offset) => {
    const segment = segments.find(({ start, size }) => offset >= start && offset < start + size);
    return segment ? (offset - segment.start + segment.address).toString(16) : '0';
  };
  const ask = (program, args, offsets) => {
    const input = offsets.map((offset) => `${addressOf(offset)}\n`).join('');
    return spawnSync(program, [...args, binary], { input, encoding: 'utf8', maxBuffer: 2 ** 29 }).stdout ?? '';
  };
  const isGo = places.some(({ symbol }) => symbol.startsWith('runtime.'));
  for (const [at, frames] of (isGo ? goFrames : nativeFrames)(places, ask).entries()) places[at].frames = frames;
}

/** From the debug information, with inlined functions, or else from the symbol. */
function nativeFrames(places, ask) {
  const offsets = places.map(({ offset }) => offset);
  const [, ...answers] = ask('addr2line', ['-a', '-f', '-i', '-C', '-e'], offsets).split(/^0x[\da-f]+\n/m);
  return places.map(({ symbol }, at) => {
    const found = [...(answers[at] ?? '').matchAll(/^(.*)\n(.+):([1-9]\d*)\b.*\n/gm)];
    if (found.length === 0) return findDefinition(symbol);
    return found.flatMap(([, inlined, path, line]) => {
      const [name, file] = [plainName(inlined), trackedFile(path)];
      return file ? [[name, `${top}/${file}`, definitionAbove(name, file, Number(line))]] : [];
    });
  });
}

/** Go's tool gives one line for an address, which may be inlined. So it is also asked about the function's start. */
function goFrames(places, ask) {
  const offsets = places.flatMap(({ offset, start }) => [offset, start]);
  const answers = [...ask('go', ['tool', 'addr2line'], offsets).matchAll(/^.*\n(.*):(-?\d+)\n/gm)];
  return places.map((_, at) =>
    answers.slice(2 * at, 2 * at + 2).flatMap(([, path, line]) => goFunctionAt(path, Number(line))),
  );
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
