// Scored trials on disk, by agent, task and version of the skill.
import { rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { listFolder, writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import { nameOf } from '../agent-session.js';
import { FORMAT_VERSION, skillKey } from '../state-root.js';
import type { Task } from '../suite/suite.js';
import type { Evaluator } from './evaluator.js';

const scoredSchema = z.object({
  passed: z.boolean(),
  score: z.number(),
  assertions: z.array(z.object({ text: z.string(), passed: z.boolean() })).optional(),
  crashed: z.boolean().optional(),
  reason: z.string(),
  answer: z.string(),
  /** Its tool calls and files. */
  account: z.string().optional(),
  /** The command that made it. */
  command: z.string().optional(),
});

export type ScoredTrial = z.infer<typeof scoredSchema>;
export type Trial = ScoredTrial | { error: string };

export class TrialCache {
  readonly command: string;
  /** The command that last found the cache out of date. It is part of every key. */
  private since: string | undefined;

  constructor(private readonly evaluator: Evaluator) {
    this.command = evaluator.session.command;
    this.since = readStored(this.sinceFile(), z.object({ command: z.string() }), FORMAT_VERSION, 'Delete it.')?.command;
  }

  /** The folder for the trials of a task, below the state root. `content` is all else that they depend on. */
  folderOf(task: Task, content: unknown[]): string {
    const key = [this.agentsOf(task.kind), ...content, ...(this.since ? [this.since] : [])];
    return `trials/${sha256(JSON.stringify(key)).slice(0, 24)}`;
  }

  /** `name` is a path below the state root, with no ending. */
  read(name: string): ScoredTrial | undefined {
    return readStored(this.fileOf(name), scoredSchema, FORMAT_VERSION, 'Delete it, and the trial will be run again.');
  }

  /** The trials in a folder whose names start in one of these ways. */
  readAll(folder: string, starts: readonly string[]): ScoredTrial[] {
    const names = listFolder(join(this.evaluator.stateRoot, folder)).filter((name) => name.endsWith('.json'));
    const wanted = names.filter((name) => starts.some((start) => name.startsWith(start)));
    return wanted.flatMap((name) => this.read(`${folder}/${basename(name, '.json')}`) ?? []);
  }

  write(name: string, task: Task, trial: ScoredTrial): void {
    writeJson(this.fileOf(name), { format_version: FORMAT_VERSION, task_id: task.id, ...trial });
  }

  remove(name: string): void {
    rmSync(this.fileOf(name), { force: true });
  }

  /** Puts every trial so far of this skill with these agents out of use. */
  startAfresh(): void {
    this.since = this.command;
    writeJson(this.sinceFile(), { format_version: FORMAT_VERSION, command: this.command });
  }

  private agentsOf(kind: Task['kind']): string {
    const roles = kind === 'work' ? (['skill_task', 'skill_grader'] as const) : (['skill_router'] as const);
    return [...new Set(roles.map((role) => nameOf(this.evaluator.session.agentOf(role))))].join('\n');
  }

  private sinceFile(): string {
    const { stateRoot, skill } = this.evaluator;
    const agents = sha256(this.agentsOf('work') + this.agentsOf('trigger')).slice(0, 8);
    return this.fileOf(`trials/since-${skillKey(stateRoot, skill)}-${agents}`);
  }

  private fileOf(name: string): string {
    return join(this.evaluator.stateRoot, `${name}.json`);
  }
}
