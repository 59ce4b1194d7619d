import { join } from 'node:path';
import * as z from 'zod';
import { listFolder, readText, writeAtomic, writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { architectReply, passOrFail, planReply } from '../replies.js';
import { FORMAT_VERSION, type Topic } from './topic.js';

/** A check that was not reached, or is turned off, passes: `verdict` and `rejection_reason` say what decided. */
const reviewSchema = z.object({
  h001_hypothesis_count: passOrFail,
  h002_family_streak: passOrFail,
  h003_intra_round_diversity: passOrFail,
  schema_valid: passOrFail,
  history_aware: passOrFail,
  verdict: z.enum(['approved', 'rejected']),
  rejection_reason: z.string().nullable(),
  /** Whether the critic read the plan. Otherwise only the rules in code were checked. */
  by_critic: z.boolean().optional(),
});

const planSchema = planReply.extend({
  plan_id: z.string(),
  planner_id: z.string(),
  round: z.int(),
  architect_review: architectReply.nullable(),
  critic_approved: z.boolean(),
  critic_review: reviewSchema.nullable(),
});

export type PlanReview = z.infer<typeof reviewSchema>;
export type Plan = z.infer<typeof planSchema>;

export function savePlan({ paths }: Topic, plan: Plan): void {
  const file = join(paths.plans_dir, `round_${plan.round}`, `plan_${plan.planner_id}.json`);
  writeJson(file, { format_version: FORMAT_VERSION, ...plan });
}

export function archivePlans({ paths }: Topic, folder: string): void {
  for (const name of listFolder(join(paths.plans_dir, folder)).filter((file) => file.endsWith('.json'))) {
    writeAtomic(join(paths.plan_archive_dir, folder, name), readText(join(paths.plans_dir, folder, name)) ?? '');
  }
}

/** Empties `plans/` for a new round. Plans that OMC never archived are archived first. */
export function clearPlans(topic: Topic): void {
  const { plans_dir, plan_archive_dir } = topic.paths;
  for (const folder of listFolder(plans_dir).filter((name) => /^round_\d+$/.test(name))) {
    if (listFolder(join(plan_archive_dir, folder)).length === 0) archivePlans(topic, folder);
    topic.backup.remove(join(plans_dir, folder));
  }
}

/** Returns only the valid fields, because under OMC a model wrote the plan files. */
export function readArchivedPlan({ paths }: Topic, round: number, planId: string): Partial<Plan> | undefined {
  const name = planId.replace(/^round_\d+_/, '').replace(/\W/g, '_');
  const file = join(paths.plan_archive_dir, `round_${round}`, `plan_${name}.json`);
  const raw = readStored(file, z.record(z.string(), z.unknown()), FORMAT_VERSION);
  if (!raw) return undefined;
  const readable = Object.entries(planSchema.shape).filter(([key, field]) => field.safeParse(raw[key]).success);
  return planSchema.partial().parse(Object.fromEntries(readable.map(([key]) => [key, raw[key]])));
}
