/** A version of a program: how much it computes, and what else it does. All are shares of the usual run. */
export interface Version {
  work: number;
  sleep?: number;
  /** Work that a second thread does at the same time. Only the C program has one. */
  beside?: number;
}

export interface Program {
  file: string;
  /** The flags of `pawl compare`. */
  flags: string[];
  source(version: Version): string;
}

/** About how long the usual run computes. */
const SECONDS = 0.15;

export const PROGRAMS = {
  C: {
    file: 'work.c',
    flags: ['--setup', 'cc -O2 -pthread -o work work.c', '--benchmark', './work', '--format', 'time'],
    source: ({ work, sleep = 0, beside = 0 }) => `#include <pthread.h>
#include <unistd.h>
static volatile unsigned long result;
static void *mix(void *steps) {
  unsigned table[4096] = {0};
  unsigned long x = 88172645463325252UL;
  for (long i = 0; i < (long)steps; i++) { x ^= x << 13; x ^= x >> 7; x ^= x << 17; table[x & 4095] += table[i & 4095] + 1; }
  result = x + table[7];
  return 0;
}
int main(void) {
  pthread_t other;
  pthread_create(&other, 0, mix, (void *)${Math.round(5e7 * beside)}L);
  mix((void *)${Math.round(5e7 * work)}L);
  pthread_join(other, 0);
  usleep(${Math.round(1e6 * SECONDS * sleep)});
}
`,
  },
  Node: {
    file: 'work.js',
    flags: ['--benchmark', 'node work.js', '--direction', 'lower'],
    source: ({ work, sleep = 0 }) => `function count(steps) {
  const counts = new Map();
  for (let i = 0; i < steps; i++) counts.set((i * 31) & 1023, (counts.get(i & 1023) ?? 0) ^ i);
}
for (let i = 0; i < 20; i++) count(10000);
const began = performance.now();
for (let i = 0; i < ${Math.round(600 * work)}; i++) count(10000);
Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${1000 * SECONDS * sleep});
console.log(String(performance.now() - began));
`,
  },
  Python: {
    file: 'work.py',
    flags: ['--benchmark', 'python3 -S work.py', '--direction', 'lower'],
    source: ({ work, sleep = 0 }) => `import time
def count(steps):
    counts = {}
    for i in range(steps):
        counts[str(i & 1023)] = counts.get(str(i * 31 & 1023), 0) ^ i
began = time.perf_counter()
for _ in range(${Math.round(400 * work)}):
    count(1000)
time.sleep(${SECONDS * sleep})
print(time.perf_counter() - began)
`,
  },
} satisfies Record<string, Program>;
