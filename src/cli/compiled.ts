// Runs the command's chunks, which are CommonJS, with the bytecode that the build left beside each.
// A static import of a built-in would load all that it lazily offers, such as `fs.promises`.
const { readFileSync } = process.getBuiltinModule('node:fs');
const { createRequire } = process.getBuiltinModule('node:module');
const { dirname, join } = process.getBuiltinModule('node:path');
const { pathToFileURL } = process.getBuiltinModule('node:url');
const { Script } = process.getBuiltinModule('node:vm');

/** Bytecode suits only the Node that made it, and V8's own check does not tell every two releases apart. */
export function bytecodePath(chunk: string): string {
  return `${chunk}.${process.version}-${process.platform}-${process.arch}`;
}

/** Compiles a chunk. Without bytecode, or with bytecode that V8 turns down, it is compiled from its source. */
export function compile(chunk: string, source: Buffer, cachedData?: Buffer): InstanceType<typeof Script> {
  return new Script(`(function (module, require, __url) {${source}\n})`, { filename: chunk, cachedData });
}

/** V8 compares only the source's length, so the file starts with a copy of the source that it was made from. */
function readBytecode(chunk: string, source: Buffer): Buffer | undefined {
  try {
    const stored = readFileSync(bytecodePath(chunk));
    return source.equals(stored.subarray(0, source.length)) ? stored.subarray(source.length) : undefined;
  } catch {
    return undefined;
  }
}

/** Runs a chunk and those that it needs, each once, and returns its exports. */
export function load(entry: string): unknown {
  const folder = dirname(entry);
  const url = pathToFileURL(entry).href;
  const requireInstalled = createRequire(entry);
  const modules = new Map<string, { exports: unknown }>();
  const run = (chunk: string): unknown => {
    const known = modules.get(chunk);
    if (known) return known.exports;
    const module = { exports: {} };
    const source = readFileSync(chunk);
    compile(chunk, source, readBytecode(chunk, source)).runInThisContext()(module, require, url);
    modules.set(chunk, module);
    return module.exports;
  };
  const require = (name: string): unknown => (name.startsWith('./') ? run(join(folder, name)) : requireInstalled(name));
  return run(entry);
}
