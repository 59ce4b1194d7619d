import type { CleanOutput } from '../reader.js';
import type { Case, Report } from '../suite/case.js';
import { type Figure, figureOf } from '../units.js';

/** Each benchmark's mean, from Catch2's XML reporter or its console. Its JSON reporter leaves benchmarks out. */
export function catch2Report(output: CleanOutput): Report {
  if (output.text.includes('<BenchmarkResults ')) return fromXml(output.lines());
  if (!output.text.includes('benchmark name ')) return { cases: [] };
  const lines = output.lines();
  const failed = lines.findIndex((line) =>
    /: FAILED:$|^Benchmark failed \(|^test cases: .* [1-9]\d{0,9} failed(?! as)/.test(line),
  );
  const failure = failed < 0 ? undefined : lines.slice(failed, failed + 2).join('\n');
  return { cases: fromConsole(output.text.split('\n')), failure };
}

function caseOf(test: string, name: string, figure?: Figure): Case {
  return { name, fullName: `${test.slice(0, 500)}/${name}`, figure };
}

const ENTITIES: Record<string, string> = { lt: '<', gt: '>', quot: '"', apos: "'", amp: '&' };

function fromXml(lines: string[]): Report {
  const report: Report = { cases: [] };
  let test = '';
  for (const line of lines) {
    const [, element, text = ''] = /^<(TestCase|BenchmarkResults|mean) (?:name|value)="([^"]*)"/.exec(line) ?? [];
    const value = text.replace(/&(lt|gt|quot|apos|amp);/g, (whole, name: string) => ENTITIES[name] ?? whole);
    const last = report.cases.at(-1);
    if (element === 'TestCase') test = value;
    else if (element === 'BenchmarkResults') report.cases.push(caseOf(test, value));
    else if (element === 'mean' && last) last.figure = figureOf(value, 'ns');
    else if (/^<(?:OverallResult success="false"|failed )/.test(line)) report.failure ??= `${test}: ${line}`;
  }
  return report;
}

/** The name, the samples and the iterations. The rest is the expected duration or, without analysis, the mean. */
const ROW = /^(\S(?:.{0,200}?\S)?) {2,}\d+ {2,}\d+(?: (.*))?$/;
const WITH_BOUNDS = /(?<![\d.])([\d.]+(?:e[+-]\d+)?) ([num]?s|m)(?: +\S+ (?:[num]?s|m)){2} *$/;
const ALONE = /(?<![\d.])([\d.]+(?:e[+-]\d+)?) ([num]?s|m) *$/;

/** Takes lines that are not trimmed: a long name is wrapped, and only its padding tells it from a message. */
function fromConsole(lines: string[]): Case[] {
  const cases: Case[] = [];
  let test = '';
  let mean: RegExp | undefined;
  let wrapped = '';
  let pending: Case | undefined;
  for (const [index, line] of lines.entries()) {
    if (/^\.{20,}$/.test(line)) [test, mean, pending] = [testAbove(lines, index), undefined, undefined];
    if (/^benchmark name +samples +iterations/.test(line)) mean = /mean *$/.test(line) ? ALONE : WITH_BOUNDS;
    if (!mean) continue;
    const row = ROW.exec(line);
    if (row) {
      pending = caseOf(test, wrapped + row[1]);
      cases.push(pending);
      wrapped = '';
    } else if (/^\S/.test(line) && line.endsWith(' '.repeat(30))) wrapped += `${line.trim()} `;
    const time = pending && mean.exec(row ? (row[2] ?? '') : line);
    if (!pending || !time) continue;
    pending.figure = figureOf(time[1], time[2] === 'm' ? 'min' : time[2]);
    pending = undefined;
  }
  return cases;
}

/** The test case and its sections stand between two rules, above the source line and a row of dots. */
function testAbove(lines: string[], dots: number): string {
  const above = lines.slice(Math.max(0, dots - 12), dots);
  const [top, bottom] = above.flatMap((line, index) => (/^-{20,}$/.test(line) ? index : [])).slice(-2);
  const names = top === undefined ? [] : above.slice(top + 1, bottom);
  return names.map((name) => name.trim()).join('/');
}
