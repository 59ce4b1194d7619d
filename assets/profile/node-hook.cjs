// Every Node process and worker thread of the benchmark loads this. It writes samples in the form that collect.cjs reads.
const { appendFileSync, readFileSync } = require('node:fs');
const { Session } = require('node:inspector');
const { SourceMap } = require('node:module');
const { isAbsolute, join } = require('node:path');
const { performance } = require('node:perf_hooks');
const { fileURLToPath, pathToFileURL } = require('node:url');
const { parentPort, threadId } = require('node:worker_threads');

const session = new Session();
let startedAt;

function start() {
  session.post('Profiler.start');
  startedAt = performance.now();
}

/** A session in the same thread answers at once, so this also works as the process exits. */
function save() {
  session.post('Profiler.stop', (error, result) => {
    if (error) return;
    const lines = samplesOf(result.profile).map((sample) => `${JSON.stringify(sample)}\n`);
    appendFileSync(join(__dirname, 'samples', `${process.pid}.${threadId}.jsonl`), lines.join(''));
  });
}

function samplesOf({ nodes, samples, timeDeltas }) {
  const maps = sourceMaps(new Set(nodes.map(({ callFrame }) => callFrame.scriptId)));
  const times = new Map();
  for (const [at, id] of samples.entries()) times.set(id, (times.get(id) ?? 0) + Math.max(0, timeDeltas[at]) / 1000);
  const stacks = new Map();
  // A node comes before its children.
  return nodes.flatMap(({ id, callFrame, children = [] }) => {
    const callers = stacks.get(id) ?? [];
    // Waiting is not work, and a child process has samples of its own.
    const waits = callers === 'waits' || ['(idle)', 'spawnSync'].includes(callFrame.functionName);
    const stack = waits ? 'waits' : [...framesOf(callFrame, maps.get(callFrame.scriptId)), ...callers];
    for (const child of children) stacks.set(child, stack);
    return times.has(id) && !waits ? [[times.get(id), stack]] : [];
  });
}

/** The frame in its original source, or none if it belongs to Node or to a package. */
function framesOf({ functionName, url, lineNumber, columnNumber }, source) {
  const entry = source?.map.findEntry(lineNumber, columnNumber);
  const [place, line] = entry?.originalSource
    ? [new URL(source.root + entry.originalSource, source.base).href, entry.originalLine]
    : [url, lineNumber];
  const path = place.startsWith('file:///') ? fileURLToPath(place) : place;
  if (!isAbsolute(path) || path.includes('/node_modules/')) return [];
  const name = functionName || (lineNumber === 0 && columnNumber === 0 ? '(top level)' : '(anonymous)');
  return [[name, path, Math.max(line, 0) + 1]];
}

/** The source maps of these scripts. The debugger knows them even for code that was compiled in memory. */
function sourceMaps(scriptIds) {
  const maps = new Map();
  session.on('Debugger.scriptParsed', ({ params: { scriptId, url, sourceMapURL } }) => {
    if (!sourceMapURL || !scriptIds.has(scriptId) || url.includes('/node_modules/')) return;
    try {
      const script = isAbsolute(url) ? pathToFileURL(url) : url;
      const inline = /^data:[^,]*;base64,(.*)/.exec(sourceMapURL)?.[1];
      const base = inline ? script : new URL(sourceMapURL, script);
      const payload = JSON.parse(inline ? Buffer.from(inline, 'base64') : readFileSync(base));
      const root = payload.sourceRoot ? payload.sourceRoot.replace(/\/?$/, '/') : '';
      maps.set(scriptId, { map: new SourceMap(payload), root, base: new URL(base) });
    } catch {
      // Without its map, the script stands for itself.
    }
  });
  session.post('Debugger.enable');
  session.post('Debugger.disable');
  session.removeAllListeners('Debugger.scriptParsed');
  return maps;
}

session.connect();
session.post('Profiler.enable');
start();
process.on('exit', save);

if (parentPort) {
  // A worker is often terminated as soon as it has sent its result, and it gets no event for that.
  const post = parentPort.postMessage;
  parentPort.postMessage = (...message) => {
    if (performance.now() - startedAt > 200) {
      save();
      start();
    }
    return post.apply(parentPort, message);
  };
} else {
  // Test runners end their child processes with this signal.
  process.once('SIGTERM', () => {
    save();
    if (process.listenerCount('SIGTERM') === 0) process.kill(process.pid, 'SIGTERM');
    else start();
  });
  // This process may be npm, whose scripts need the shim again.
  if (process.env.PATH) process.env.PATH = `${join(__dirname, 'shims', 'node')}:${process.env.PATH}`;
}
