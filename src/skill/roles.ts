export const SKILL_ROLES = [
  'skill_task',
  'skill_grader',
  'skill_router',
  'skill_proposer',
  'skill_reviewer',
  'skill_suite_writer',
] as const;

export type SkillRole = (typeof SKILL_ROLES)[number];
