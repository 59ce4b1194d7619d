// Reads a command line, to separate the scripts that it runs from the source files that it only lints or compiles.
import { readFileSync, statSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { isRecord, tryParseJson } from '../system/json.js';

const SOURCE_FILE =
  /\.([cm]?[jt]sx?|py|pyx|[ch](pp|xx|c)?|hh|cu|rs|go|java|kt|scala|cs|fs|swift|mm?|rb|php|p[lm]|lua|r|jl|zig|nim|hs|ml|exs?|erl|clj|dart|f(90)?|s|asm|sh|bash|awk|sql|vue|svelte)$/i;
const LAUNCHER = /^(npx|bunx|pnpm|yarn|exec|uv|poetry|run|ccache|python[\d.]*|-.*)$/;
const LINTER =
  /^(eslint|oxlint|prettier|biome|standard|xo|jshint|tsc|ruff|flake8|pylint|mypy|pyright|black|isort|shellcheck|rubocop|clang-(format|tidy))$/;
const COMPILER = /^(cc|c\+\+|gcc|g\+\+|clang(\+\+)?|nvcc|gfortran|javac)(-\d+)?$|^\$\{?(CC|CXX)\}?$/;
const BENCHMARK_OR_TEST_NAME =
  /bench|test|eval|score|measure|guard|check(?!sum)|verify|perf|holdout|^(gnu)?makefile(\.|$)|^(package\.json|configure|CMakeLists\.txt)$/i;

/** Narrower than the above, since a program's own `checksum.py` or `eval.js` must not match. */
const EVALUATOR_NAME =
  /(^|[_-])(evaluat(e|or|ion)|scor(er|ing)|grad(er|ing)|judge|verif(y|ier)|checker|harness|bench\w*)[._-]/i;

/** What can be learnt about a command without running it. */
export interface CommandText {
  /** The command, the package scripts that it calls, and the small files that they name. */
  text: string;
  /** The absolute paths of the files that it names, other than sources that it only lints or compiles. */
  files: string[];
}

const MAX_SCRIPT_BYTES = 200_000;

export function isSourceFile(path: string): boolean {
  return SOURCE_FILE.test(path);
}

export function isBenchmarkOrTest(path: string): boolean {
  return BENCHMARK_OR_TEST_NAME.test(posix.basename(path)) || isEvaluator(path);
}

export function isEvaluator(path: string): boolean {
  return EVALUATOR_NAME.test(posix.basename(path));
}

/** The words of a command line, with their quotes taken off. Also each word within quotes, as in `sh -c '…'`. */
export function wordsOf(command: string): string[] {
  const words = command.match(/(?:"[^"]*"|'[^']*'|\\.|[^\s"';|&<>()`=])+/g) ?? [];
  const whole = words.map((word) => word.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, '$1$2$3'));
  return [...new Set([...whole, ...whole.flatMap((word) => word.split(/[\s"';|&<>()`=,:]+/))])].filter(Boolean);
}

/** Removes the source files that a command only lints, or compiles with a benchmark or test: the code to improve. */
export function withoutCodeToImprove(command: string): string {
  return command.replace(/[^;|&\n]+/g, (step) => {
    const words = wordsOf(step);
    const sources = words.filter((word) => isSourceFile(word) && !/config|(^|\/)\.\w/.test(word));
    const runs = (program: RegExp): boolean =>
      program.test(posix.basename(words.find((word) => !LAUNCHER.test(word)) ?? ''));
    if (!runs(LINTER) && !(runs(COMPILER) && sources.some(isBenchmarkOrTest))) return step;
    return step.replace(/[^\s"']+/g, (word) => (sources.includes(word) && !isBenchmarkOrTest(word) ? '' : word));
  });
}

/** The `scripts` in the text of a package.json. A broken one has none: the package manager will report it. */
export function packageScripts(manifest: string): Record<string, unknown> {
  const parsed = tryParseJson(manifest);
  return isRecord(parsed) && isRecord(parsed.scripts) ? parsed.scripts : {};
}

export function readCommand(command: string, folder: string): CommandText {
  const scripts = packageScripts(scriptAt(resolve(folder, 'package.json')) ?? '');
  // A loop over a set also visits each item that is added during the loop, once.
  const lines = new Set([command]);
  for (const line of lines) {
    if (!/\b(npm|pnpm|yarn|bun)\b|--run\b/.test(line)) continue;
    for (const name of wordsOf(line).flatMap((word) => [`pre${word}`, word])) {
      const script = scripts[name];
      if (typeof script === 'string') lines.add(script);
    }
  }
  const words = [...lines]
    .map(withoutCodeToImprove)
    .flatMap(wordsOf)
    .map((word) => (word === 'make' ? 'Makefile' : word));
  const files = [...new Set(words.map((word) => resolve(folder, word)))].filter((path) => scriptAt(path) !== undefined);
  return { text: [...lines, ...files.map(scriptAt)].join('\n'), files };
}

/** The file's text, '' if it is too large to be a script, or undefined if there is no such file. */
function scriptAt(path: string): string | undefined {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) return undefined;
    return stats.size > MAX_SCRIPT_BYTES ? '' : readFileSync(path, 'utf8');
  } catch {
    // Most words of a command are not paths.
    return undefined;
  }
}
