/** `native` is C, C++ and Rust. */
export type Language = 'node' | 'python' | 'go' | 'native';

const ENDINGS: [Language, RegExp][] = [
  ['node', /\.([cm]?[jt]s|[jt]sx)$/],
  ['python', /\.py$/],
  ['go', /\.go$/],
  ['native', /\.(c|cc|cpp|cxx|h|hh|hpp|hxx|rs)$/],
];

/** The languages of these files that can be profiled, the one with the most files first. */
export function languagesOf(files: readonly string[]): Language[] {
  return ENDINGS.map(([language, ending]) => ({ language, count: files.filter((file) => ending.test(file)).length }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count)
    .map(({ language }) => language);
}
