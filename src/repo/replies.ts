// What each role answers. Purely informative fields have defaults, so that a paid reply is not lost if one is missing.
import * as z from 'zod';

const note = z.string().default('');

export const researchReply = z.object({
  repo_analysis_summary: z.string(),
  ideas: z.array(
    z.object({
      title: z.string(),
      source: note,
      evidence: note,
      approach_family: z.string().default('other'),
      confidence: z.enum(['high', 'medium', 'low']).default('low'),
      estimated_impact: note,
    }),
  ),
});

export const planReply = z.object({
  hypothesis: z.string(),
  approach_family: z.string(),
  target_files: z.array(z.string()),
  steps: z.array(z.object({ step: z.number(), file: z.string(), change: z.string() })),
  expected_outcome: z.object({ metric: note, estimated_impact: note, rationale: note }),
  history_reference: z.object({ builds_on: note, avoids: note }),
  user_ideas_used: z.array(z.int()).optional(),
});

export const architectReply = z.object({
  verdict: z.enum(['approve', 'reject']),
  feedback: note,
  structural_concerns: z.array(z.string()).default([]),
});

export const passOrFail = z.enum(['pass', 'fail']);

export const criticReply = z.object({
  verdict: z.enum(['approved', 'rejected']),
  rejection_reason: z.string().nullable().default(null),
  h001_hypothesis_count: passOrFail,
  history_aware: passOrFail,
});

/** Every editing reply may have these. One that does not fit is ignored, since the edit is paid for. */
const editNotes = z.object({
  notes: z.string().optional().catch(undefined),
  commit_message: z.string().optional().catch(undefined),
  unfinished: z.boolean().optional().catch(undefined),
});

export const executorReply = z.object({ summary: z.string(), ...editNotes.shape });
export const followUpReply = executorReply.extend({ hypothesis: z.string().optional().catch(undefined) });
export const entrantReply = planReply.extend(editNotes.shape);

export const auditReply = z.object({
  verdict: z.enum(['sound', 'breaks', 'cheats']),
  reason: z.string(),
  probe: z.string().nullable().optional(),
});

export type Research = z.infer<typeof researchReply>;
export type PlanReply = z.infer<typeof planReply>;
export type EditNotes = z.infer<typeof editNotes>;
export type ArchitectReview = z.infer<typeof architectReply>;
export type CriticReply = z.infer<typeof criticReply>;
export type AuditReply = z.infer<typeof auditReply>;
