import { setFlagsFromString } from 'node:v8';

/**
 * Keeps a long run small. Starting a program copies this process's page tables, which is most of a round's overhead.
 * Without these the chart's WebAssembly is compiled a second time (50 MB), and the young heap grows by 30 MB.
 */
export function keepHeapSmall(): void {
  for (const flag of ['--no-wasm-dynamic-tiering', '--no-wasm-tier-up', '--semi-space-growth-factor=1'])
    setFlagsFromString(flag);
}
