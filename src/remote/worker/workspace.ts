import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Repo } from '../../git/git.js';
import { createLocalRunner } from '../../measure/local/local-runner.js';
import type { Runner, Sample } from '../../measure/runner.js';
import { UsageError } from '../../system/errors.js';
import { cacheFolder } from '../../system/folders.js';
import { type Lock, tryLock } from '../../system/lock.js';
import { killOrphans } from '../../system/orphans.js';
import type { Message } from '../messages.js';
import { openCommitStore } from './commit-store.js';

type JobMessage = Message<'job'>;

/** A worker's own folder: for each project, the commits that it has and its reusable checkouts. */
export interface WorkerWorkspace {
  folder: string;
  /** Tells this worker from others on the machine. */
  number: number;
  store(job: JobMessage): Promise<Repo>;
  measure(job: JobMessage, store: Repo, signal: AbortSignal): Promise<{ samples: Sample[]; warnings: string[] }>;
  close(): Promise<void>;
}

/** Takes the first numbered folder under `root` that no live worker has, so a restarted worker finds its old one. */
export async function openWorkspace(root = join(cacheFolder(), 'workers'), shared?: string): Promise<WorkerWorkspace> {
  if (shared !== undefined && !existsSync(shared)) {
    throw new UsageError(`${shared} does not exist. Give --shared a folder laid out like the repository's top.`);
  }
  const { folder, number, lock } = takeFolder(root);
  const pidDir = join(folder, 'running');
  const sharedFrom = shared ?? join(folder, 'shared');
  await killOrphans(pidDir);
  const projects = new Map<string, { runner: Runner; warnings: string[] }>();
  const projectFolder = ({ project }: JobMessage): string => join(folder, project.slice(0, 16));
  const openProject = (job: JobMessage, repo: Repo): { runner: Runner; warnings: string[] } => {
    const warnings: string[] = [];
    const runner = createLocalRunner({
      repo,
      folder: join(projectFolder(job), 'checkouts'),
      pidDir,
      machineLock: false,
      sharedFrom,
      onEvent: (event) => event.type === 'warning' && warnings.push(event.message),
    });
    return { runner, warnings };
  };
  return {
    folder,
    number,
    store: (job) => openCommitStore(projectFolder(job), job.object_format),
    async measure(job, store, signal) {
      const project = projects.get(job.project) ?? openProject(job, store);
      projects.set(job.project, project);
      const samples = await project.runner.run(job, signal);
      return { samples, warnings: [...project.warnings, ...sharedPathWarnings(job, sharedFrom)] };
    },
    async close() {
      for (const { runner } of projects.values()) await runner.close();
      lock.release();
    },
  };
}

function takeFolder(root: string): { folder: string; number: number; lock: Lock } {
  for (let number = 1; ; number++) {
    const lock = tryLock(join(root, `${number}.lock`));
    if (lock) return { folder: join(root, String(number)), number, lock };
  }
}

function sharedPathWarnings({ bench }: JobMessage, sharedFrom: string): string[] {
  const absent = bench.shared_paths.filter((path) => !existsSync(join(sharedFrom, bench.subfolder, path)));
  if (absent.length === 0) return [];
  return [
    `shared_paths do not travel, so it measures without ${absent.join(', ')}. If they are needed, make them in setup_command or start the worker with --shared DIR.`,
  ];
}
