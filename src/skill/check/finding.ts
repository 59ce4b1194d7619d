import type { Edit } from '../../markdown/edit-plan.js';
import { lineAt, lineEnd, type Splice } from '../../markdown/lines.js';
import { oneLine } from '../../system/text.js';
import type { Host } from './hosts.js';
import { type Dimension, RULES, type RuleId, type Severity } from './rules.js';
import { hideSecrets } from './secrets.js';

interface Repair {
  /** Absolute. */
  file: string;
  edit: Edit;
  category: 'fix_frontmatter' | 'fix_links' | 'fix_code_blocks';
  /** What the edit does, in the imperative: `Quote the value of description`. */
  title: string;
}

export interface Finding {
  rule: RuleId;
  severity: Severity;
  dimension: Dimension;
  /** Absolute. */
  file: string;
  line: number;
  /** Holds no line number, so that it stays the same when an edit moves the finding. */
  message: string;
  fixable: boolean;
  repair?: Repair;
}

/** A file as the rules see it. Every line ending is LF, which `replace_text` matches with any other. */
export interface Source {
  path: string;
  text: string;
  starts: number[];
}

/** What a rule reports. Rules are generators, so that a rule with very many findings can be stopped early. */
export interface RuleFault {
  rule: RuleId;
  line: number;
  message: string;
  /** Overrides the rule's own severity for this case. */
  severity?: Severity;
  fix?: { splice: Splice } & Pick<Repair, 'category' | 'title'>;
}

const MOST_FROM_ONE_CHECK = 100;
const CUT_SHORT = ` More follow: only the first ${MOST_FROM_ONE_CHECK} of this kind are listed.`;

/** Whether more findings of this kind were left unlisted. */
export function isCutShort({ message }: { message: string }): boolean {
  return message.endsWith(CUT_SHORT);
}

/** Turns the faults that one check finds in one file into findings. */
export function findingsOf(source: Source, faults: Iterable<RuleFault>, host: Host | undefined): Finding[] {
  const findings: Finding[] = [];
  const edits = new Map<Splice, Edit>();
  for (const fault of faults) {
    const last = findings[MOST_FROM_ONE_CHECK - 1];
    if (last) {
      last.message += CUT_SHORT;
      break;
    }
    const finding = findingAt(source.path, fault, host);
    if (fault.fix) {
      const { splice, category, title } = fault.fix;
      const edit = edits.get(splice) ?? uniqueEdit(source, splice);
      edits.set(splice, edit);
      finding.fixable = true;
      finding.repair = { file: source.path, edit, category, title };
    }
    findings.push(finding);
  }
  return findings;
}

export function findingAt(file: string, { rule, line, message, severity }: RuleFault, host: Host | undefined): Finding {
  const { dimension, hosts, severity: usual } = RULES[rule];
  const level = severity ?? (host && hosts?.[host]) ?? usual;
  return { rule, severity: level, dimension, file, line, message: hideSecrets(message), fixable: false };
}

/** The splice as a `replace_text`, with as few lines around it as make it unique, so that repairs seldom overlap. */
function uniqueEdit({ text, starts }: Source, splice: Splice): Edit {
  let { start, end } = splice;
  for (let reach = 0; ; reach = reach * 4 + 1) {
    const old = text.slice(start, end);
    if (old !== '' && text.indexOf(old) === start && !text.includes(old, start + 1)) {
      const replacement = text.slice(start, splice.start) + splice.text + text.slice(splice.end, end);
      return { action: 'replace_text', old, new: replacement };
    }
    start = Math.min(start, starts[lineAt(starts, splice.start) - 1 - reach] ?? 0);
    end = lineEnd(text, starts[lineAt(starts, splice.end) - 1 + reach] ?? text.length);
  }
}

/** Quotes the author's text for a message. Secrets are hidden before the text is cut, or half of one could show. */
export function quoteForMessage(text: string, limit = 80): string {
  return `"${oneLine(hideSecrets(text.slice(0, 2000)), limit)}"`;
}
