// Runs bench/NAME.ts: `npm run bench -- NAME [ARGUMENTS]`.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { build } from 'esbuild';

const [name, ...rest] = process.argv.slice(2);
const known = readdirSync('bench').flatMap((file) => file.match(/^(.*)\.ts$/)?.[1] ?? []);
if (!known.includes(name)) {
  console.error(`Usage: npm run bench -- NAME\nNAME is one of: ${known.join(', ')}`);
  process.exit(2);
}
const outfile = `.cache/bench/${name}.mjs`;
await build({
  entryPoints: [`bench/${name}.ts`],
  outfile,
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
});
process.exit(spawnSync(process.execPath, [outfile, ...rest], { stdio: 'inherit' }).status ?? 1);
