// How much a pair varies under real benchmarking tools, in turn and on one core: `npm run bench -- harnesses [PAIRS]`.
// Needs Linux, Perl, bubblewrap, hyperfine, Go, pytest-benchmark and Cargo, which downloads Criterion.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { git } from '../src/git/git.js';
import { findRepo } from '../src/git/repo.js';
import { openTemporaryRunner } from '../src/measure/local/temporary-runner.js';
import type { Bench } from '../src/measure/runner.js';
import { mean } from '../src/stats/summary.js';
import { withTempFolder } from '../src/system/temp-folder.js';
import { BENCH } from './verdict/machine.js';

const pairs = Number(process.argv[2] ?? 20);

const HARNESSES: Record<string, { command: string; setup?: string; files: Record<string, string> }> = {
  hyperfine: {
    command: 'hyperfine --runs 5 --export-json "$PAWL_RESULT_FILE" "sh count.sh"',
    files: { 'count.sh': 'i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done\n' },
  },
  'go test -bench': {
    command: 'go test -bench . -benchtime 400ms',
    files: {
      'go.mod': 'module example\n\ngo 1.21\n',
      'text_test.go':
        'package example\nimport ("fmt"; "testing")\nfunc BenchmarkFormat(b *testing.B) { for i := 0; i < b.N; i++ { _ = fmt.Sprintf("%d %x", i, i) } }\n',
    },
  },
  'pytest-benchmark': {
    command: 'python3 -m pytest -q --benchmark-only --benchmark-max-time 0.4',
    files: {
      'test_sort.py':
        'def test_sort(benchmark):\n    benchmark(lambda: sorted(str(i * 31 % 997) for i in range(1000)))\n',
    },
  },
  Criterion: {
    setup: 'cargo bench --no-run',
    command:
      'cargo bench --offline --bench text -- --warm-up-time 0.1 --measurement-time 0.5 --nresamples 1001 --noplot',
    files: {
      'Cargo.toml':
        '[package]\nname = "example"\nversion = "0.1.0"\nedition = "2021"\n[dev-dependencies]\ncriterion = { version = "0.5", default-features = false }\n[[bench]]\nname = "text"\nharness = false\n[profile.bench.package."*"]\nopt-level = 0\n',
      'src/lib.rs': '',
      'benches/text.rs':
        'fn text(c: &mut criterion::Criterion) { c.bench_function("format", |b| b.iter(|| (0..1000).map(|i| i.to_string()).collect::<Vec<_>>())); }\ncriterion::criterion_group!(all, text);\ncriterion::criterion_main!(all);\n',
    },
  },
};

console.log('| Harness | In turn | On one core |\n|---|---|---|');
for (const [name, { command, setup = null, files }] of Object.entries(HARNESSES)) {
  await withTempFolder('pawl-bench-', async (folder) => {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    for (const args of [['init'], ['add', '.'], ['commit', '-m', name]]) await git(folder, args);
    const commit = await git(folder, ['rev-parse', 'HEAD']);
    const bench: Bench = {
      ...BENCH,
      benchmark_command: command,
      setup_command: setup,
      benchmark_format: 'auto',
      sandbox: 'required',
    };
    const runner = await openTemporaryRunner((await findRepo(folder)).repo, null);
    const logRatio = async (seed: number, together: boolean): Promise<number> => {
      const run = { commit, command: 'benchmark' as const, seed };
      const [one = 0, other = 0] = (await runner.run({ bench, runs: [run, run], together })).map((sample) => {
        if (!sample.ok) throw new Error(`${name}: ${sample.message}\n${sample.output}`);
        return sample.score;
      });
      return Math.log(one / other);
    };
    try {
      // The first pair fills the build caches.
      await logRatio(0, true);
      const [inTurn, together]: [number[], number[]] = [[], []];
      for (let seed = 1; seed <= pairs; seed++) {
        inTurn.push(await logRatio(seed, false));
        together.push(await logRatio(seed, true));
      }
      const spread = (values: number[]): string =>
        `${(100 * Math.sqrt(mean(values.map((value) => value ** 2)))).toFixed(1)}%`;
      console.log(`| ${name} | ${spread(inTurn)} | ${spread(together)} |`);
    } finally {
      await runner.close();
    }
  });
}
