import { posix } from 'node:path';
import { listTree, readBlob, type TreeEntry } from '../../git/commits.js';
import { gitError, type Repo, splitNul, tryGit } from '../../git/git.js';
import { mapParallel } from '../../system/parallel.js';
import { findSetting, type KnobSetting } from './data-files.js';
import { decodeFile, type Knob, type KnobSite } from './knob.js';
import { findMarked, MARKER } from './markers.js';
import type { KnobFault } from './range.js';

/** Files in which a marker is only an example or a copy, so changing its value would have no effect. */
const PROSE = /\.(?:md|mdx|markdown|rst|adoc|org|patch|diff|map|snap|log)$|(?:^|\/)(?:README|CHANGELOG)(?:\.txt)?$/i;

interface Scope {
  subfolder: string;
  /** Takes a path from the repository's top. */
  editable: (path: string) => boolean;
  knobs: readonly KnobSetting[];
}

/** The knobs in a commit's editable files, and a sentence on each marker or `knobs` item that cannot be used. */
export async function knobsAt(repo: Repo, commit: string, scope: Scope): Promise<{ knobs: Knob[]; faults: string[] }> {
  const paths = (await filesWithMarker(repo, commit)).filter((path) => scope.editable(path) && !PROSE.test(path));
  if (paths.length + scope.knobs.length === 0) return { knobs: [], faults: [] };
  const files = new Map((await listTree(repo, commit)).filter(isFile).map((entry) => [entry.path, entry]));
  const textOf = async (path: string): Promise<string | undefined> => {
    const entry = files.get(path);
    return entry && decodeFile(await readBlob(repo, entry.object));
  };
  const marked = await mapParallel(paths, 8, async (file) => ({
    file,
    ...findMarked(file, (await textOf(file)) ?? ''),
  }));
  const faults = marked.flatMap((found) => found.faults);
  const sites = marked.flatMap(({ file, sites }) => sites.map((site) => ({ ...site, file })));
  for (const setting of scope.knobs) {
    const file = posix.join(scope.subfolder, setting.file);
    const site = settingSite(setting, await textOf(file), scope.editable(file));
    const twice = !('fault' in site) && sites.some((other) => other.file === file && other.start === site.start);
    const where = `knobs setting, ${setting.path} in ${setting.file}`;
    if ('fault' in site) faults.push(`${where}: ${site.fault}`);
    else if (twice) faults.push(`${where}: that value is a knob already. Give it one range.`);
    else sites.push({ ...site, file });
  }
  return { knobs: withIds(sites), faults };
}

function isFile({ mode }: TreeEntry): boolean {
  return mode.startsWith('100');
}

async function filesWithMarker(repo: Repo, commit: string): Promise<string[]> {
  const args = ['grep', '-l', '-z', '-I', '-F', '-e', MARKER, commit, '--'];
  const result = await tryGit(repo.top, args);
  if (result.code !== 0 && result.code !== 1) throw gitError(repo.top, args, result);
  return splitNul(result.stdout.toString()).map((name) => name.slice(commit.length + 1));
}

function settingSite(setting: KnobSetting, text: string | undefined, editable: boolean): KnobSite | KnobFault {
  if (text === undefined) return { fault: 'no such file is committed. Commit it, or correct the name.' };
  if (!editable) return { fault: 'the file is sealed or out of scope. Make it editable, or drop this knob.' };
  return findSetting(setting, text);
}

function withIds(sites: readonly Omit<Knob, 'id'>[]): Knob[] {
  const seen = new Map<string, number>();
  return sites.map((site) => {
    const id = `${site.file}:${site.name}`;
    const nth = (seen.get(id) ?? 0) + 1;
    seen.set(id, nth);
    return { ...site, id: nth === 1 ? id : `${id}#${nth}` };
  });
}
