// `config/probes/`: the scripts that once showed a change to be wrong. The user may read, add and delete them.
import { join } from 'node:path';
import type { Probe } from '../../measure/outputs/output-checks.js';
import { probeFault } from '../../measure/outputs/probes.js';
import { UsageError } from '../../system/errors.js';
import { listFolder, readText, writeAtomic } from '../../system/files.js';
import { oneLine, sha256 } from '../../system/text.js';
import type { Topic } from '../state/topic.js';

function folderOf({ paths }: Topic): string {
  return join(paths.config_dir, 'probes');
}

/** Every `.sh` file there, by name. Throws for one that cannot be run. */
export function readProbes(topic: Topic): Probe[] {
  const names = listFolder(folderOf(topic)).filter((name) => /^[^.].*\.sh$/.test(name));
  return names.sort().map((name) => {
    const path = join(folderOf(topic), name);
    const script = withLineFeeds(readText(path) ?? '');
    const fault = probeFault(script);
    if (fault) throw new UsageError(`The probe ${path} cannot be run. ${fault} Mend it or delete it.`);
    return { name, script };
  });
}

/** An auditor's script as it will be kept: with a comment that says where it came from. */
export function newProbe(planId: string, reason: string, script: string): Probe {
  const comment = `# The auditor of ${planId} wrote this probe. Every later change must print the same as the code before it.\n# ${oneLine(reason, 400)}\n`;
  const text = withLineFeeds(script).replace(/^(#!.*\n)?/, (first) => first + comment);
  return { name: `${planId}-${sha256(script).slice(0, 6)}.sh`, script: text.replace(/\n?$/, '\n') };
}

export function saveProbe(topic: Topic, { name, script }: Probe): void {
  const path = join(folderOf(topic), name);
  writeAtomic(path, script);
  topic.backup.save(path);
}

function withLineFeeds(text: string): string {
  return text.replaceAll('\r\n', '\n');
}
