// Tells the scripts that a command runs from the code that it only works on.
import { posix } from 'node:path';

const CODE =
  /\.([cm]?[jt]sx?|py|pyx|[ch](pp|xx|c)?|hh|cu|rs|go|java|kt|scala|cs|fs|swift|mm?|rb|php|p[lm]|lua|r|jl|zig|nim|hs|ml|exs?|erl|clj|dart|f(90)?|s|asm|sh|bash|awk|sql|vue|svelte)$/i;
const LAUNCHES = /^(npx|bunx|pnpm|yarn|exec|uv|poetry|run|ccache|python[\d.]*|-.*)$/;
const LINTS =
  /^(eslint|oxlint|prettier|biome|standard|xo|jshint|tsc|ruff|flake8|pylint|mypy|pyright|black|isort|shellcheck|rubocop|clang-(format|tidy))$/;
const COMPILES = /^(cc|c\+\+|gcc|g\+\+|clang(\+\+)?|nvcc|gfortran|javac)(-\d+)?$|^\$\{?(CC|CXX)\}?$/;
const HARNESS_NAME =
  /bench|test|eval|score|measure|guard|check|verify|perf|holdout|^(gnu)?makefile(\.|$)|^(package\.json|configure|CMakeLists\.txt)$/i;

export function isSourceFile(path: string): boolean {
  return CODE.test(path);
}

export function isHarness(path: string): boolean {
  return HARNESS_NAME.test(posix.basename(path));
}

/** The words of a command line, with their quotes taken off. Also each word within quotes, as in `sh -c '…'`. */
export function wordsOf(command: string): string[] {
  const words = command.match(/(?:"[^"]*"|'[^']*'|\\.|[^\s"';|&<>()`=])+/g) ?? [];
  const whole = words.map((word) => word.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, '$1$2$3'));
  return [...new Set([...whole, ...whole.flatMap((word) => word.split(/[\s"';|&<>()`=,:]+/))])].filter(Boolean);
}

/** A command without the sources that it only lints, or compiles along with a harness. Those are the code to improve. */
export function withoutSubjects(command: string): string {
  return command.replace(/[^;|&\n]+/g, (step) => {
    const words = wordsOf(step);
    const sources = words.filter((word) => isSourceFile(word) && !/config|(^|\/)\.\w/.test(word));
    const runs = (program: RegExp): boolean =>
      program.test(posix.basename(words.find((word) => !LAUNCHES.test(word)) ?? ''));
    if (!runs(LINTS) && !(runs(COMPILES) && sources.some(isHarness))) return step;
    return step.replace(/[^\s"']+/g, (word) => (sources.includes(word) && !isHarness(word) ? '' : word));
  });
}
