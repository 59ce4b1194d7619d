// Go has to build its standard library for these tests, since they start with an empty cache.
import { describe, expect, test } from 'vitest';
import { needs } from '../helpers/needs.js';
import { expectHottest, perfRecords, profiled } from '../measure/profiled.js';

const goPackage = (name, rounds) => ({
  [`${name}/lib.go`]: `package ${name}

import "fmt"

func Work() {
	for at := 0; at < ${rounds}; at++ {
		_ = fmt.Sprint(at)
	}
}
`,
  [`${name}/bench_test.go`]: `package ${name}\n\nimport "testing"\n\nfunc BenchmarkWork(b *testing.B) { Work() }\n`,
});

const GO = {
  'go.mod': 'module example.com/app\n\ngo 1.19\n',
  ...goPackage('heavy', 10_000_000),
  ...goPackage('light', 3_000_000),
  'bench/main.go': `package main

import ("os"; "example.com/app/heavy"; "example.com/app/light")

func main() {
	heavy.Work()
	light.Work()
	if len(os.Args) > 1 { os.Exit(0) }
}
`,
};
const GO_HOTTEST = ['heavy.Work heavy/lib.go:5', 'light.Work light/lib.go:5'];

describe('Go', () => {
  test.for([
    'go test -bench . -benchtime 1x ./...',
    'GOFLAGS=-trimpath go test -bench . -benchtime 1x ./...',
    'go run bench/main.go',
    'go run ./bench exit',
    'go build -o run ./bench && ./run && rm run',
  ])('%s', async (benchmark_command, context) => {
    needs(context, 'go');
    expectHottest(await profiled(GO, { benchmark_command, benchmark_timeout_s: 300 }), ...GO_HOTTEST);
  });

  test('a program that set-up built', async (context) => {
    for (const program of ['go', 'perf']) needs(context, program);
    const profile = await profiled(GO, { setup_command: 'go build -o run ./bench', benchmark_command: './run' });
    if (await perfRecords()) expectHottest(profile, ...GO_HOTTEST);
    else expect(profile.failure).toContain('perf cannot record here');
  });
});

test.for(['-O2', '-O2 -g'])(
  'C++ built with %s: a name in a hidden file is not taken for an own one',
  async (flags, context) => {
    for (const program of ['c++', 'perf']) needs(context, program);
    const loop = (rounds) =>
      `{ volatile long sum = 0; for (long at = 0; at < ${rounds}; at++) sum += at; return sum; }`;
    const profile = await profiled(
      {
        'lib.cpp': `namespace app {
struct Light { long run(int) const; };
struct Heavy { long run(int) const; };
__attribute__((noipa)) long Light::run(int) const ${loop('5e7')}
__attribute__((noipa)) long Heavy::run(int) const ${loop('3e8')}
}
void work() { app::Light().run(1); app::Heavy().run(1); }
`,
        'hidden.cpp': `void work();
struct Secret { __attribute__((noipa)) long run() ${loop('4e8')} };
int main() { work(); Secret().run(); }
`,
      },
      { setup_command: `c++ ${flags} lib.cpp hidden.cpp -o run`, benchmark_command: './run' },
    );
    if (!(await perfRecords())) return expect(profile.failure).toContain('perf cannot record here');
    expectHottest(profile, 'app::Heavy::run lib.cpp:5', 'app::Light::run lib.cpp:4');
    expect(JSON.stringify(profile)).not.toMatch(/Secret|hidden/);
  },
);
