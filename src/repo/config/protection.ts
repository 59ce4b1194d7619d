import { join } from 'node:path';
import { isTooLargeToCopy } from '../../git/pool/shared-copy.js';
import { usesSandbox } from '../../measure/sandbox/sandbox.js';
import { namePaths } from '../../measure/seals/check-diff.js';
import { PawlError } from '../../system/errors.js';
import type { Topic } from '../state/topic.js';
import { readProbes } from './probes.js';
import type { Settings } from './settings.js';

// What protects the user's repository from agents under these settings, and what does not.

/** Whether agents run in a sandbox. Throws if they must and cannot. */
export async function agentsAreSandboxed({ agent, agent_sandbox, sandbox }: Settings): Promise<boolean> {
  if (agent === 'library' && agent_sandbox === 'required') {
    throw new PawlError(
      'The setting agent_sandbox is "required", but a program\'s own agent runs inside pawl, where no sandbox can confine it. Use a command: agent, or set agent_sandbox to "auto".',
    );
  }
  if (agent === 'library' || agent === 'tuner') return false;
  return usesSandbox({ sandbox: agent_sandbox ?? sandbox }, agent_sandbox ? 'agent_sandbox' : 'sandbox');
}

/** A sentence on the shared paths that agents or commands can write through, if there are any. */
export async function writableSharedWarning({ repo }: Topic, settings: Settings): Promise<string | undefined> {
  const measuredSafely = settings.queue_url !== null || (await usesSandbox(settings));
  if (measuredSafely && (settings.agent === 'tuner' || (await agentsAreSandboxed(settings)))) return undefined;
  const isLinked = (path: string): boolean =>
    !settings.copied_paths.includes(path) &&
    isTooLargeToCopy(join(repo.top, settings.subfolder, path), settings.max_copy_mb * 2 ** 20);
  const linked = settings.shared_paths.filter(isLinked);
  if (linked.length === 0) return undefined;
  return `Too large to copy (max_copy_mb), and so linked: ${namePaths(linked)}. No sandbox protects your own files there, so an agent or its code can change them.`;
}

/** A sentence on the auditors' scripts, if any can run. */
export async function describeProbes(topic: Topic, settings: Settings): Promise<string[]> {
  const mayBeWritten = settings.agent !== 'tuner' && settings.audit_above !== null;
  if (!settings.probes || !(mayBeWritten || readProbes(topic).length > 0)) return [];
  const where = settings.queue_url
    ? 'on the workers, in a sandbox only where they have one'
    : (await usesSandbox(settings))
      ? 'in the sandbox'
      : 'with your rights, since no sandbox confines them';
  return [
    `Pawl also runs probes, which are shell scripts that a model writes to show a change wrong. They run ${where}. The setting probes turns them off.`,
  ];
}

/** What the user should know about that protection before agreeing. */
export async function describeProtection(topic: Topic, settings: Settings): Promise<string[]> {
  const agents = (await agentsAreSandboxed(settings))
    ? 'Each agent works in a repository of its own. A sandbox makes your checkout, git folder and state root read-only to it.'
    : 'Each agent works in a repository of its own, with no sandbox. If one changes yours by its full path, pawl reports that and does not undo it.';
  return [
    ...(settings.agent === 'tuner' ? [] : [agents]),
    ...[(await writableSharedWarning(topic, settings)) ?? []].flat(),
  ];
}
