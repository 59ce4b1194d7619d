import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ifPresent } from '../../system/files.js';
import { removeTree } from '../../system/remove.js';
import { type Repo, splitNul, tryGit } from '../git.js';
import { isPawlRef, listRefs } from '../refs.js';
import { temporaryObjectFolders } from '../temporary-objects.js';
import { type Checkout, copyIndex } from './checkout.js';

// The `.git` of a worktree: a repository of its own, which reads the user's objects and shares nothing else.
// Pawl never reads it. It is there for agents and builds, and is laid out as gitrepository-layout(5) describes.

/** What such a repository takes over from the user's. */
export interface Inherited {
  settings: Setting[];
  /** The user's branches and tags, as the content of `packed-refs`. */
  refs: Buffer;
}

type Setting = [key: string, value: string];

/** The settings that decide how files are checked out and who commits. No remote is among them. */
const INHERITED_KEYS = String.raw`^(core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|attributesfile|excludesfile)|filter\..*|submodule\..*\.(url|active)|user\.(name|email))$`;

/** These let `git commit` work on a machine with no identity. */
const DEFAULTS: Setting[] = [
  ['user.name', 'pawl'],
  ['user.email', 'pawl@localhost'],
];

/** These outrank the user's global settings, so that git never waits for a passphrase or starts a background process. */
const OVERRIDES: Setting[] = [
  ['commit.gpgsign', 'false'],
  ['tag.gpgsign', 'false'],
  ['core.fsmonitor', 'false'],
  ['gc.auto', '0'],
  ['maintenance.auto', 'false'],
];

export async function readInherited(repo: Repo): Promise<Inherited> {
  const config = await tryGit(repo.top, ['config', '-z', '--get-regexp', INHERITED_KEYS]);
  const settings = splitNul(config.stdout.toString()).map((item): Setting => {
    const [key = '', ...lines] = item.split('\n');
    return [key, lines.length > 0 ? lines.join('\n') : 'true'];
  });
  const refs = [...(await listRefs(repo, ['refs/heads', 'refs/tags']))].filter(([ref]) => !isPawlRef(ref));
  return { settings, refs: Buffer.from(refs.map(([ref, object]) => `${object} ${ref}\n`).join('')) };
}

interface Contents extends Partial<Inherited> {
  commit: string;
  /** Created at the commit, and checked out. Without it HEAD is detached. */
  branch?: string | undefined;
  /** Paths for git to ignore. */
  ignored?: readonly string[];
}

/** Replaces whatever is at the checkout's `.git` with a new repository whose HEAD and index are at `commit`. */
export function writeOwnRepository({ gitDir, path, index }: Checkout, contents: Contents): void {
  const { commit, branch, settings = [], refs = '', ignored = [] } = contents;
  const own = join(path, '.git');
  removeTree(own);
  const fromUser = (name: string): Buffer => ifPresent(() => readFileSync(join(gitDir, name))) ?? Buffer.alloc(0);
  const format: Setting[] =
    commit.length === 64
      ? [
          ['core.repositoryformatversion', '1'],
          ['extensions.objectformat', 'sha256'],
        ]
      : [];
  const patterns = ignored.map((name) => `\n/${name.replace(/[\\*?[ ]/g, '\\$&')}`).join('');
  const files = {
    HEAD: branch === undefined ? `${commit}\n` : `ref: refs/heads/${branch}\n`,
    ...(branch !== undefined && { [`refs/heads/${branch}`]: `${commit}\n` }),
    'packed-refs': refs,
    config: configText([...format, ...DEFAULTS, ...settings, ...OVERRIDES, ['core.hookspath', join(own, 'hooks')]]),
    'objects/info/alternates': `${[join(gitDir, 'objects'), ...temporaryObjectFolders()].join('\n')}\n`,
    'info/exclude': `${fromUser('info/exclude')}${patterns}\n`,
    'info/attributes': fromUser('info/attributes'),
    shallow: fromUser('shallow'),
  };
  for (const folder of ['refs', 'hooks']) mkdirSync(join(own, folder), { recursive: true });
  for (const [name, content] of Object.entries(files).filter(([, content]) => content.length > 0)) {
    mkdirSync(dirname(join(own, name)), { recursive: true });
    writeFileSync(join(own, name), content);
  }
  copyIndex(index, join(own, 'index'));
}

function configText(settings: readonly Setting[]): string {
  const quote = (text: string): string => `"${text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const line = ([key, value]: Setting): string => {
    const [section, ...rest] = key.split('.');
    const name = rest.pop();
    return `[${section}${rest.length > 0 ? ` ${quote(rest.join('.'))}` : ''}]\n\t${name} = ${quote(value)}\n`;
  };
  return settings.map(line).join('');
}
