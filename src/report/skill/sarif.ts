import { relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { SkillReport } from '../../skill/check/check.js';
import type { LeftOut } from '../../skill/check/left-out.js';
import { RULES } from '../../skill/check/rules.js';
import { isInside } from '../../system/files.js';

const LEVELS = { error: 'error', warning: 'warning', info: 'note' } as const;

/** SARIF 2.1.0. Paths under `cwd` are relative, since code scanning matches files by their path in the repository. */
export function checkSarif(reports: readonly SkillReport[], cwd: string, leftOut?: LeftOut): object {
  const ids = Object.keys(RULES);
  const rules = Object.entries(RULES).map(([id, { summary, severity, dimension }]) => ({
    id,
    shortDescription: { text: summary },
    defaultConfiguration: { level: LEVELS[severity] },
    properties: { tags: [dimension] },
  }));
  const uri = (file: string): string =>
    isInside(cwd, file) ? relative(cwd, file).split('/').map(encodeURIComponent).join('/') : pathToFileURL(file).href;
  const results = reports
    .flatMap((report) => report.findings)
    .map(({ rule, severity, message, file, line, fixable }) => ({
      ruleId: rule,
      ruleIndex: ids.indexOf(rule),
      level: LEVELS[severity],
      message: { text: message },
      locations: [{ physicalLocation: { artifactLocation: { uri: uri(file) }, region: { startLine: line } } }],
      properties: { fixable },
    }));
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [{ tool: { driver: { name: 'pawl', rules } }, results, properties: leftOut && { left_out: leftOut } }],
  };
}
