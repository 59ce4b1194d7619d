import { isRecord } from '../system/json.js';
import type { AgentRequest } from './agent.js';
import { parseJson } from './reply.js';

/** Bounds the search for an object in a text that is full of braces. */
const MOST_TRIES = 200;

/** The prompt for a back end that takes no schema. */
export function promptWithSchema({ prompt, schema }: AgentRequest): string {
  return `${prompt}\n\nYour last message must be one JSON value that fits this JSON Schema, and nothing else:\n\n${JSON.stringify(schema)}\n`;
}

/** The JSON in a model's last message: all of it, its last fenced block, or its outermost object. Else the text. */
export function jsonIn(text: string): unknown {
  const whole = parseJson(text);
  if (whole !== undefined) return whole;
  const fences = [...text.matchAll(/^```(?:json)?[ \t]*\r?\n([\s\S]*?)^```/gim)].map(([, body = '']) => body);
  const fenced = fences.map(parseJson).findLast(isRecord);
  if (fenced) return fenced;
  const end = text.lastIndexOf('}') + 1;
  let start = text.indexOf('{');
  for (let tries = 0; start >= 0 && start < end && tries < MOST_TRIES; tries++) {
    // A part of a reply that was cut short must not pass for the whole.
    const nested = /("\s*:|[[,])\s*$/.test(text.slice(Math.max(0, start - 100), start));
    const value = nested ? undefined : parseJson(text.slice(start, end));
    if (value !== undefined) return value;
    start = text.indexOf('{', start + 1);
  }
  return text;
}
