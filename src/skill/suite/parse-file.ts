import { parseDocument } from 'yaml';
import { frontmatterSpan } from '../../markdown/frontmatter.js';
import { messageOf, UsageError } from '../../system/errors.js';
import { readText } from '../../system/files.js';
import { isRecord, parseUserJson } from '../../system/json.js';
import type { Fields } from './fields.js';

/** The value in a JSON or YAML file. */
export function parseFile(path: string): unknown {
  const text = readText(path);
  if (text === undefined)
    throw new UsageError(`${path} is not a file. Give a task suite, or draft one: pawl skill suite`);
  // A suite pasted from a chat may have a code fence. Blanking the fence keeps the line numbers.
  const bare = text.replace(/^(\s*)```\w*(\r?\n[\s\S]*\n)```\s*$/, '$1$2');
  return /\.json[c5]?$/i.test(path) ? parseUserJson(bare, path) : parseYaml(bare, path);
}

/** A Markdown file's frontmatter, with every scalar as text, and its body. A missing file has neither. */
export function parseMarkdown(path: string): { fields: Fields; body: string } {
  const text = (readText(path) ?? '').replace(/\r\n?/g, '\n');
  const span = frontmatterSpan(text);
  if (span === 'missing') return { fields: {}, body: text.trim() };
  if (span === 'unclosed') throw new UsageError(`${path} has frontmatter with no end. Add a second --- line.`);
  const value = parseYaml(text.slice(0, span.end), path);
  return { fields: isRecord(value) ? value : {}, body: text.slice(span.bodyStart).trim() };
}

function parseYaml(text: string, path: string): unknown {
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), { schema: 'failsafe', merge: true, logLevel: 'silent' });
  try {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS({ maxAliasCount: 10_000 });
  } catch (error) {
    throw new UsageError(`${path} is not valid YAML: ${messageOf(error).trimEnd()}\nCorrect that line.`);
  }
}
