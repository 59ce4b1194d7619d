// The tracked files of the checkout.
const { execFileSync } = require('node:child_process');
const { existsSync, readFileSync, realpathSync, statSync } = require('node:fs');
const { isAbsolute, join, posix, relative } = require('node:path');

const top = process.env.PAWL_PROFILE_TOP;
const listing = execFileSync('git', ['ls-tree', '-r', '-z', '--name-only', 'HEAD'], { cwd: top, maxBuffer: 2 ** 30 });
const tracked = new Set(listing.toString().split('\0').filter(Boolean));

/** `compute`, called once for each argument. */
function remembered(compute) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

const textOf = remembered((file) =>
  statSync(join(top, file), { throwIfNoEntry: false })?.isFile() ? readFileSync(join(top, file), 'utf8') : '',
);

const filesNamed = remembered((name) => [...tracked].filter((file) => posix.basename(file) === name));

/** The tracked file that a profiler means by a path, from the checkout's top, if there is one. */
const trackedFile = remembered((path) => {
  if (isAbsolute(path)) {
    const file = relative(top, existsSync(path) ? realpathSync(path) : path);
    return tracked.has(file) ? file : undefined;
  }
  // With -trimpath, Go starts a path with the name of its module.
  return filesNamed('go.mod')
    .map((manifest) => [posix.dirname(manifest), `${/^module\s+"?([^\s"]+)/m.exec(textOf(manifest))?.[1]}/`])
    .filter(([, prefix]) => path.startsWith(prefix))
    .map(([folder, prefix]) => posix.join(folder, path.slice(prefix.length)))
    .find((file) => tracked.has(file));
});

module.exports = { filesNamed, remembered, textOf, top, tracked, trackedFile };
