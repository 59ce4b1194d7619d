import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { fromStrict, toStrict } from '../../src/agents/backends/strict-schema.js';
import { extractJson } from '../../src/agents/reply.js';

describe('strict mode', () => {
  const edit = z.discriminatedUnion('action', [
    z.object({ action: z.literal('cut'), heading: z.string().optional() }),
    z.object({ action: z.literal('set'), heading: z.string().nullable(), values: z.record(z.string(), z.number()) }),
  ]);
  const reply = z.object({
    score: z.number().min(0).max(10),
    note: z.string().default('none'),
    reason: z.string().nullish(),
    edits: z.array(edit),
    plan: z.looseObject({ action: z.string() }).optional(),
    anything: z.unknown(),
  });
  const schemaOf = (type) => z.toJSONSchema(type, { target: 'draft-7', io: 'input' });

  function expectStrict(node) {
    expect(Object.keys(node).join()).toMatch(
      /^((type|anyOf|enum|items|properties|required|additionalProperties|description),?)+$/,
    );
    expect(node.type ?? node.anyOf).toBeDefined();
    if (node.type === 'object') {
      expect(node).toMatchObject({ required: Object.keys(node.properties), additionalProperties: false });
    }
    for (const child of [node.anyOf ?? [], node.items ?? [], Object.values(node.properties ?? {})].flat())
      expectStrict(child);
  }

  test('every field is required, no object is open, and bounds go into the description', () => {
    const strict = toStrict(schemaOf(reply));
    expectStrict(strict);
    expect(strict.properties.score.description).toBe('minimum: 0; maximum: 10');
  });

  test('a strict reply turns back into the reply that was asked for', () => {
    const sent = {
      score: 7,
      note: null,
      reason: null,
      edits: [
        { action: 'cut', heading: null },
        { action: 'set', heading: null, values: '{"a":1}' },
      ],
      plan: '{"action":"move","to":null}',
      anything: '[1]',
    };
    expect(z.fromJSONSchema(toStrict(schemaOf(reply))).safeParse(sent).error).toBeUndefined();
    expect(reply.parse(fromStrict(sent, schemaOf(reply)))).toStrictEqual({
      score: 7,
      note: 'none',
      reason: null,
      edits: [{ action: 'cut' }, { action: 'set', heading: null, values: { a: 1 } }],
      plan: { action: 'move', to: null },
      anything: [1],
    });
  });

  test('a union at the top is wrapped in an object', () => {
    expectStrict(toStrict(schemaOf(edit)));
    expect(toStrict(schemaOf(edit)).type).toBe('object');
    expect(fromStrict({ value: { action: 'cut', heading: null } }, schemaOf(edit))).toStrictEqual({ action: 'cut' });
  });
});

test.each([
  ' {"a": "}"} ',
  'Here:\n```json\n{"a": "}"}\n```\nUse {braces} well.',
  '```json\n{"draft": 1}\n```\nBetter:\n```\n{"a": "}"}\n```',
  'I changed f() { x }. {"a": "}"} Done.',
])('the JSON is found in %j', (text) => expect(extractJson(text)).toEqual({ a: '}' }));

test.each(['No JSON.', '{"cut": {"short": 1}, "of', ''])('%j holds no reply', (text) => {
  expect(extractJson(text)).toBe(text);
});
