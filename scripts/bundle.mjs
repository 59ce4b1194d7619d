// Bundles the command and the library into dist/. Each `import()` becomes a chunk, so a command loads only its own code.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { build, transform } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

const target = { platform: 'node', target: 'node20.19', logLevel: 'warning' };
const bundle = {
  ...target,
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  format: 'esm',
  mainFields: ['module', 'main'],
  // zod is installed for its types and for the AI SDK, but loads far faster from the bundle.
  external: Object.keys(dependencies).filter((name) => name !== 'zod'),
  // yaml's build for Node is CommonJS, which cannot be trimmed, and it reads process.env for every token.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
  metafile: true,
};

/** dist/index.js and dist/chunks/. */
function buildLibrary() {
  return build({
    ...bundle,
    entryPoints: { index: 'src/index.ts' },
    outdir: 'dist',
    chunkNames: 'chunks/[name]-[hash]',
    banner: {
      js: "import { createRequire as __require_ } from 'node:module'; const require = __require_(import.meta.url);",
    },
  });
}

/** dist/command/. esbuild splits only ES modules, and Node 20 caches only scripts, so each chunk is converted. */
async function buildCommand() {
  const result = await build({
    ...bundle,
    entryPoints: ['src/cli/main.ts'],
    outdir: 'dist/command',
    outExtension: { '.js': '.cjs' },
    define: { 'import.meta.url': '__url' },
    write: false,
  });
  const options = {
    ...target,
    format: 'cjs',
    minifyWhitespace: true,
    lineLimit: 200,
    supported: { 'dynamic-import': false },
    banner: '"use strict";',
  };
  mkdirSync(join(root, 'dist/command'), { recursive: true });
  await Promise.all(
    result.outputFiles.map(async ({ path, text }) => writeFileSync(path, (await transform(text, options)).code)),
  );
  return result;
}

/** Compiles every function ahead of time, for the Node that runs this. */
async function writeBytecode(chunks) {
  const { code } = await transform(readFileSync(join(root, 'src/cli/compiled.ts')), { loader: 'ts' });
  const { bytecodePath, compile } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
  const sources = chunks.map((chunk) => readFileSync(chunk));
  setFlagsFromString('--no-lazy');
  const scripts = chunks.map((chunk, index) => compile(chunk, sources[index]));
  // The bytecode records V8's flags, and is used only under the same ones.
  setFlagsFromString('--lazy');
  for (const [index, chunk] of chunks.entries())
    writeFileSync(bytecodePath(chunk), Buffer.concat([sources[index], scripts[index].createCachedData()]));
}

for (const folder of ['dist/chunks', 'dist/command']) rmSync(join(root, folder), { recursive: true, force: true });
const [library, command] = await Promise.all([
  buildLibrary(),
  buildCommand(),
  build({ ...bundle, entryPoints: ['src/cli/bin.ts'], outfile: 'dist/pawl.cjs', format: 'cjs', splitting: false }),
]);
await writeBytecode(command.outputFiles.map(({ path }) => path));

const folders = Object.keys({ ...library.metafile.inputs, ...command.metafile.inputs }).flatMap(
  (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const names = new Map();
for (const folder of new Set(folders)) {
  const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
  const { name, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
  const text = file ? readFileSync(join(root, folder, file), 'utf8') : `Licence: ${license}`;
  names.set(text, [...(names.get(text) ?? []), name]);
}
const notices = [...names].map(([text, packages]) => `${packages.join(', ')}\n\n${text}`);
writeFileSync(join(root, 'dist/THIRD-PARTY-NOTICES.txt'), notices.join(`\n${'-'.repeat(80)}\n`));
