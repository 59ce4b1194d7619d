import { posix } from 'node:path';
import picomatch from 'picomatch';

/**
 * Returns a test for paths that start at the repository's top. `patterns` are the user's paths, folders or globs, and
 * start at `subfolder`. Each is tried both literally and as a glob, so `app/(shop)/[id]` matches that folder.
 * Everything below a match also matches.
 */
export function pathMatcher(patterns: readonly string[], subfolder: string): (path: string) => boolean {
  const tests = patterns.map((pattern) => {
    const [, up = '', rest = ''] =
      posix.normalize(pattern.normalize('NFC')).match(/^((?:\.\.(?:\/|$))*)(.*?)\/?$/s) ?? [];
    const start = posix.join(subfolder.normalize('NFC'), up, 'x').slice(0, -1);
    const covers = matcherBelow(rest);
    return (path: string) => path.startsWith(start) && covers(path.slice(start.length));
  });
  return (path) => {
    const normal = path.normalize('NFC');
    return tests.some((test) => test(normal));
  };
}

function matcherBelow(pattern: string): (path: string) => boolean {
  if (pattern === '' || pattern === '.') return () => true;
  // Brackets are glob syntax, and also part of folder names in several web frameworks: accept either reading.
  const readings = new Set([pattern, pattern.replace(/[()[\]]/g, '\\$&')]);
  const globs = [...readings].flatMap((glob) => [glob, `${glob}/**`]);
  const matches = picomatch(globs, { dot: true, flags: 's', nonegate: true });
  return (path) => path === pattern || path.startsWith(`${pattern}/`) || matches(path);
}
