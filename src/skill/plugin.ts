import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isInside, readText } from '../system/files.js';
import { isRecord, tryParseJson } from '../system/json.js';

const MANIFESTS = '.claude-plugin';

/**
 * The root of the plugin that a skill's folder or an instruction file belongs to: the nearest folder of its repository that
 * has a plugin's manifest, or that a marketplace gives as a plugin's source. It may be the skill's own folder.
 */
export function pluginRootOf(skill: string): string | undefined {
  const path = resolve(skill);
  let aboveParts: string | undefined;
  for (let folder = path; ; folder = dirname(folder)) {
    // These hold a project's own skills, even if the project is a plugin.
    const isAside = /^\.(claude|agents|codex)$/.test(basename(folder)) && aboveParts === folder;
    if (isAside && !listsSkill(dirname(folder), path)) return undefined;
    if ([MANIFESTS, '.codex-plugin'].some((hidden) => existsSync(join(folder, hidden, 'plugin.json')))) return folder;
    const listed = marketplaceRoots(folder).filter((root) => isInside(folder, root) && isInside(root, path));
    if (listed.length > 0) return listed.sort((a, b) => b.length - a.length)[0];
    if (folder === dirname(folder) || existsSync(join(folder, '.git'))) return undefined;
    if (/^(skills|agents|commands)$/.test(basename(folder))) aboveParts ??= dirname(folder);
  }
}

/** The folder of a plugin's evaluation cases, which its manifest may move. */
export function evalFolderOf(root: string): string {
  const { experimental } = readManifest(root, 'plugin.json');
  const named = isRecord(experimental) && typeof experimental.evals === 'string' ? experimental.evals : '';
  const folder = resolve(root, named);
  return folder !== root && isInside(root, folder) ? folder : join(root, 'evals');
}

/** Whether a manifest in the plugin's root lists this folder, or the one that holds it, under `skills`. */
export function listsSkill(root: string, skill: string): boolean {
  const { plugins } = readManifest(root, 'marketplace.json');
  return [readManifest(root, 'plugin.json'), plugins]
    .flat()
    .flatMap((entry) => (isRecord(entry) ? entry.skills : []))
    .some((path) => typeof path === 'string' && [skill, dirname(skill)].includes(resolve(root, path)));
}

function marketplaceRoots(folder: string): string[] {
  const { plugins, metadata } = readManifest(folder, 'marketplace.json');
  const prefix = isRecord(metadata) && typeof metadata.pluginRoot === 'string' ? metadata.pluginRoot : '';
  return (Array.isArray(plugins) ? plugins : []).flatMap((entry: unknown) => {
    const source = isRecord(entry) ? entry.source : undefined;
    return typeof source === 'string' ? resolve(folder, source.startsWith('.') ? '' : prefix, source) : [];
  });
}

/** A manifest that the host could not parse says nothing. */
function readManifest(folder: string, name: string): Record<string, unknown> {
  const path = join(folder, MANIFESTS, name);
  const value = existsSync(path) ? tryParseJson(readText(path) ?? '') : undefined;
  return isRecord(value) ? value : {};
}
