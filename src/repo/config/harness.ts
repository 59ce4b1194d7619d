import { parseSections } from '../../markdown/sections.js';
import { sectionBody, withoutComments } from './markdown.js';

/** The built-in approach families, in the order in which planners are advised to try them. */
const FAMILIES = [
  'optimization',
  'architecture',
  'data',
  'training_config',
  'infrastructure',
  'other',
  'testing',
  'documentation',
];

export const DEFAULT_HARNESS = `# Harness Rules

<!-- Delete a rule's section to turn it off. Changes apply from the next round. -->

## H001 One hypothesis

A plan tests exactly one hypothesis, so that its result says what worked.

## H002 No family streak

An approach family that won the last two rounds sits this one out.

## H003 One plan per family

Two plans in a round may not share an approach family. The later planner's is rejected.

## Custom Rules

<!-- The critic rejects plans that break what you write here. For example: add no dependencies. -->

## Custom Approach Families

<!-- A list of further families, one name an item. -->
`;

export const HARNESS_RULES = {
  H001: 'one hypothesis a plan',
  H002: 'no family wins three rounds running',
  H003: 'one plan a family in each round',
};

export interface Harness {
  h001: boolean;
  h002: boolean;
  h003: boolean;
  customRules: string;
  families: string[];
}

export function parseHarness(source: string): Harness {
  const text = withoutComments(source);
  const has = (rule: string): boolean => sectionBody(text, new RegExp(`^${rule}(?![a-z0-9])`, 'i')) !== undefined;
  const items = sectionBody(text, /^custom approach famil/i)?.matchAll(/^[ \t]*(?:[-*+]|\d+[.)])[ \t]+(.+)$/gm) ?? [];
  // An item may go on to explain its family: `caching`: keep results.
  const custom = [...items].map(([, item = '']) =>
    familyLabel(item.match(/^[*]*`([^`]+)`/)?.[1] ?? item.split(/:|\s[-–—(]/)[0] ?? ''),
  );
  return {
    h001: has('H001'),
    h002: has('H002'),
    h003: has('H003'),
    customRules: sectionBody(text, /^custom rules/i) ?? '',
    families: [...new Set([...FAMILIES, ...custom.filter(Boolean)])],
  };
}

/** Normalises a label for comparison, so that `Optimization / Hot path` does not count as a new family. */
export function familyLabel(label: string): string {
  return label
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[*`]/g, '')
    .split('/')
    .map((part) => part.trim().replace(/[\s-]+/g, '_'))
    .filter(Boolean)
    .join('/');
}

/** The text with the sections of these rules deleted, which turns them off. */
export function withoutRules(text: string, rules: readonly string[]): string {
  const sections = parseSections(text).filter(({ title }) => rules.some((rule) => title.startsWith(rule)));
  return sections.reduceRight((rest, { start, end }) => rest.slice(0, start) + rest.slice(end), text);
}
