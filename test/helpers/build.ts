import { execFileSync } from 'node:child_process';

/** End-to-end tests run the bundle that users run. */
export default function build() {
  execFileSync(process.execPath, ['scripts/bundle.mjs'], { stdio: 'inherit' });
}
