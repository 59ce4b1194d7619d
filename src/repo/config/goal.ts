import { UsageError } from '../../system/errors.js';
import { sectionBody, withoutComments } from './markdown.js';
import type { Settings } from './settings.js';

type Operator = '>=' | '<=' | '>' | '<' | '=';

export interface Phase {
  name: string;
  /** The phase's table row, which the planners see. */
  text: string;
  targets: { metric: string; comparison: Operator; value: number }[];
}

export interface Goal {
  /** The whole file, for the prompts. */
  text: string;
  objective: string;
  phases: Phase[];
}

/** Matches a target such as `recall >= 0.9`. Group 4 detects a number that would be misread: `0,9`, `12 000`, `12k`. */
const TARGET =
  /(?<![\p{L}\p{N}_./-])([\p{L}\p{N}_./-]+)`?\s*(>=|<=|==?|>|<)\s*([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)(,\d|[ _'’]\d{3}\b|k\b)?/giu;

export function parseGoal(source: string, path: string): Goal {
  const text = withoutComments(source).trim();
  if (text === '')
    throw new UsageError(`${path} is empty or missing. Say what should improve under a heading "## Objective".`);
  const rows = (sectionBody(text, /^phases\b/i) ?? '').split('\n').filter((line) => line.includes('|'));
  const divider = rows.findIndex((row) => /^[\s|:-]+$/.test(row));
  const phases = rows.slice(divider + 1).filter((row) => /[^\s|]/.test(row));
  return {
    text,
    objective: sectionBody(text, /^objective\b/i) || text,
    phases: phases.map((row) => parsePhase(row, path)),
  };
}

function parsePhase(row: string, path: string): Phase {
  const [name = '', ...cells] = row
    .trim()
    .replace(/^\||\|$/g, '')
    .split('|')
    .map((cell) => cell.trim());
  const found = [...cells.join(' | ').replaceAll('≥', '>=').replaceAll('≤', '<=').matchAll(TARGET)];
  if (found.length === 0 || found.some((match) => match[4])) {
    throw new UsageError(
      `In ${path}, the phase "${name}" has no target that pawl can read. Write one like "recall >= 0.9" or "bytes <= 12000".`,
    );
  }
  const targets = found.map(([, metric = '', sign = '', value]) => ({
    metric,
    comparison: sign.replace('==', '=') as Operator,
    value: Number(value),
  }));
  return { name: name.replace(/[*`]/g, ''), text: [name, ...cells].join(' | '), targets };
}

/** The first phase with a target that the scores do not meet. A missing score meets no target. */
export function currentPhase(phases: readonly Phase[], scores: Record<string, number>): Phase | undefined {
  return phases.find(({ targets }) =>
    targets.some(({ metric, comparison, value }) => {
      const score = scores[metric] ?? Number.NaN;
      return !(
        (comparison.includes('=') && score === value) ||
        (comparison[0] === '>' && score > value) ||
        (comparison[0] === '<' && score < value)
      );
    }),
  );
}

export function goalTemplate(objective: string, settings: Settings, notes?: string): string {
  return `# Improvement Goal

## Objective

${objective.trim()}

## Target Metric

- **Metric name**: ${settings.primary_metric}
- **Target value**: ${settings.target_value ?? 'none'}
- **Direction**: ${settings.benchmark_direction}

## Scope

- **In scope**: ${settings.editable_files.join(', ') || 'all that is not sealed'}
- **Out of scope**: the benchmark, the tests and every sealed file
${notes ? `\n## Notes\n\n${notes}\n` : ''}
<!--
Agents read this file each round; settings.json decides the verdict. To work in stages, add:

## Phases

| Phase | Focus | Sub-Score Targets |
|---|---|---|
| phase_1 | Accuracy first | recall >= 0.9 |
-->
`;
}
