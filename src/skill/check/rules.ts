import type { Host } from './hosts.js';

export const DIMENSIONS = ['accuracy', 'coverage', 'reliability', 'efficiency', 'security', 'trigger_quality'] as const;
export type Dimension = (typeof DIMENSIONS)[number];
export type Severity = 'error' | 'warning' | 'info';

interface Rule {
  summary: string;
  dimension: Dimension;
  /** Applies when no host is given, and to any host that `hosts` does not name. */
  severity: Severity;
  hosts?: Partial<Record<Host, Severity>>;
  /** Dimensions that score 0, because the finding leaves nothing there to judge. */
  voids?: readonly Dimension[];
}

const NO_METADATA = ['reliability', 'trigger_quality'] as const;

function rule(dimension: Dimension, severity: Severity, summary: string, more: Partial<Rule> = {}): Rule {
  return { dimension, severity, summary, ...more };
}

// biome-ignore format: a table reads best with one rule a line
export const RULES = {
  'file-unreadable': rule('reliability', 'error', 'SKILL.md cannot be opened', { voids: DIMENSIONS }),
  encoding: rule('reliability', 'error', 'SKILL.md is not UTF-8 text', { voids: DIMENSIONS }),
  'limit-exceeded': rule('efficiency', 'error', 'SKILL.md is too large or too deeply nested to read', { voids: DIMENSIONS }),
  'file-name-case': rule('reliability', 'error', 'The main file is not spelt SKILL.md', { hosts: { openclaw: 'warning' } }),
  'file-skipped': rule('security', 'info', 'Another file of the skill could not be checked'),
  bom: rule('reliability', 'error', 'A byte order mark comes before the frontmatter', { hosts: { 'claude-code': 'warning', openclaw: 'warning' } }),
  'frontmatter-missing': rule('reliability', 'error', 'The file does not start with frontmatter', { voids: NO_METADATA }),
  'frontmatter-invalid': rule('reliability', 'error', 'The frontmatter does not parse', { voids: NO_METADATA }),
  'value-truncated': rule('trigger_quality', 'warning', 'A # cuts an unquoted value short'),
  'name-missing': rule('reliability', 'error', 'There is no name', { hosts: { 'claude-code': 'info' } }),
  'name-invalid': rule('reliability', 'warning', 'The name is not 1 to 64 lower-case letters, digits and single inner hyphens', { hosts: { portable: 'error' } }),
  'name-reserved': rule('reliability', 'warning', 'The name holds "claude" or "anthropic"', { hosts: { portable: 'error', codex: 'info', openclaw: 'info' } }),
  'name-mismatch': rule('reliability', 'warning', 'The name is not that of the folder', { hosts: { portable: 'error', codex: 'info', openclaw: 'info' } }),
  'name-duplicate': rule('trigger_quality', 'warning', 'Two of the skills checked have one name'),
  'description-missing': rule('trigger_quality', 'error', 'There is no description', { hosts: { 'claude-code': 'warning' }, voids: ['trigger_quality'] }),
  'description-too-long': rule('trigger_quality', 'error', 'The description is over 1,024 characters', { hosts: { 'claude-code': 'warning', openclaw: 'warning' } }),
  'description-tag': rule('trigger_quality', 'warning', 'The description holds an XML tag', { hosts: { portable: 'error', openclaw: 'info' } }),
  'description-placeholder': rule('trigger_quality', 'warning', 'The description is only the name, or a TODO', { voids: ['trigger_quality'] }),
  'unknown-key': rule('reliability', 'info', 'The host does not read this frontmatter key', { hosts: { portable: 'error', 'claude-code': 'warning', codex: 'warning', openclaw: 'warning' } }),
  'field-invalid': rule('reliability', 'warning', 'A frontmatter value has the wrong type or length', { hosts: { portable: 'error' } }),
  'body-empty': rule('coverage', 'warning', 'The body has no instructions', { voids: ['accuracy', 'coverage', 'reliability', 'efficiency'] }),
  'section-empty': rule('coverage', 'info', 'A heading has nothing under it'),
  'body-too-long': rule('efficiency', 'warning', 'The body is over 500 lines'),
  'fence-unclosed': rule('accuracy', 'warning', 'A code fence is never closed'),
  'fence-nested': rule('accuracy', 'warning', 'A code fence is cut short by another inside it'),
  'example-invalid': rule('accuracy', 'warning', 'A whole JSON or YAML example does not parse'),
  'link-broken': rule('reliability', 'error', 'A link leads to no file'),
  'path-case': rule('reliability', 'warning', 'The text names a file in the wrong letter case', { hosts: { portable: 'error' } }),
  'script-missing': rule('reliability', 'warning', 'The text runs a script that is not there', { hosts: { portable: 'error' } }),
  'file-missing': rule('coverage', 'info', 'The text names a bundled file that is not there'),
  'file-unreferenced': rule('efficiency', 'info', 'Nothing leads an agent to a bundled file'),
  secret: rule('security', 'warning', 'A key, token or private key is in the text'),
  'invisible-character': rule('security', 'warning', 'A model reads characters that a person cannot see'),
  'personal-path': rule('reliability', 'warning', "A path is inside one person's home folder"),
} as const satisfies Record<string, Rule>;

export type RuleId = keyof typeof RULES;

const COST: Record<Severity, number> = { error: 0.5, warning: 0.15, info: 0.03 };

/** Each finding removes a share of its dimension's remaining score, so each one counts and no score is negative. */
export function scoresOf(findings: readonly { rule: RuleId; severity: Severity }[]): Record<Dimension, number> {
  const score = (dimension: Dimension): number => {
    let left = 1;
    for (const { rule: id, severity } of findings) {
      if (RULES[id].voids?.includes(dimension)) return 0;
      if (RULES[id].dimension === dimension) left *= 1 - COST[severity];
    }
    return Math.round(left * 1000) / 1000;
  };
  return Object.fromEntries(DIMENSIONS.map((dimension) => [dimension, score(dimension)])) as Record<Dimension, number>;
}
