// Bundles the command and the library into dist/. Each `import()` becomes a chunk that is loaded when it is needed.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

rmSync(join(root, 'dist'), { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    index: 'src/index.ts',
    main: 'src/cli/main.ts',
    try: 'src/cli/try.ts',
    action: 'src/cli/action/main.ts',
  },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  external: Object.keys(dependencies),
  // Bundled CommonJS libraries call `require`, which an ES module lacks.
  banner: {
    js: "import { createRequire as __require_ } from 'node:module'; const require = __require_(import.meta.url);",
  },
  metafile: true,
  logLevel: 'warning',
});
writeFileSync(
  join(root, 'dist/pawl.cjs'),
  "#!/usr/bin/env node\nimport('./main.js').then(({ main }) => main(process.argv.slice(2)));\n",
  { mode: 0o755 },
);

const folders = Object.keys(metafile.inputs).flatMap(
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
