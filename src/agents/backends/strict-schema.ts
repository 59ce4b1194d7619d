import { isRecord, tryParseJson } from '../../system/json.js';

type JsonSchema = Record<string, unknown>;

/** Keywords that some strict modes refuse. They go into the description instead, and the agent client checks them. */
const BOUNDS = /^(m(in|ax)(imum|Length|Items)|exclusiveM(in|ax)imum|multipleOf|pattern|format)$/;

const asSchema = (value: unknown): JsonSchema => (isRecord(value) ? value : {});

function branchesOf(schema: JsonSchema): JsonSchema[] | undefined {
  const branches = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(branches)) return branches.map(asSchema);
  return Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : undefined;
}

function allowsNull(schema: JsonSchema): boolean {
  return schema.type === 'null' || (branchesOf(schema)?.some(allowsNull) ?? false);
}

function isRequired(schema: JsonSchema, name: string): boolean {
  return Array.isArray(schema.required) && schema.required.includes(name);
}

/** Whether strict mode cannot express the schema: a record, an open object, a tuple, a reference, or any value. */
function isFreeForm(schema: JsonSchema): boolean {
  if (schema.type === 'object') return !isRecord(schema.properties) || Boolean(schema.additionalProperties);
  if (schema.type === 'array') return !isRecord(schema.items);
  return schema.type === undefined;
}

function convert(schema: JsonSchema): JsonSchema {
  const branches = branchesOf(schema);
  const bounds = Object.entries(schema)
    .filter(([key, value]) => BOUNDS.test(key) && Math.abs(Number(value)) !== Number.MAX_SAFE_INTEGER)
    .map(([key, value]) => `${key}: ${value}`);
  const description = [schema.description, ...bounds].filter(Boolean).join('; ');
  const note = description ? { description } : {};
  if (branches) return { anyOf: branches.map(convert).flatMap((branch) => branch.anyOf ?? branch), ...note };
  if (isFreeForm(schema)) {
    return { type: 'string', description: `JSON text, inside this string, that fits ${JSON.stringify(schema)}` };
  }
  if (schema.type === 'array') return { type: 'array', items: convert(asSchema(schema.items)), ...note };
  if (schema.type !== 'object') {
    const values = 'const' in schema ? [schema.const] : schema.enum;
    return { type: schema.type, ...(values ? { enum: values } : {}), ...note };
  }
  const fields = Object.entries(asSchema(schema.properties)).map(([name, value]): [string, JsonSchema] => {
    const field = asSchema(value);
    const unchanged = isRequired(schema, name) || allowsNull(field);
    return [name, convert(unchanged ? field : { anyOf: [field, { type: 'null' }] })];
  });
  const required = fields.map(([name]) => name);
  return { type: 'object', properties: Object.fromEntries(fields), required, additionalProperties: false, ...note };
}

/** Whether a value in strict form belongs to this branch of a union. */
function matches(value: unknown, schema: JsonSchema): boolean {
  const branches = branchesOf(schema);
  if (branches) return branches.some((branch) => matches(value, branch));
  if (isFreeForm(schema)) return false;
  if ('const' in schema) return value === schema.const;
  if (schema.type === 'array') return Array.isArray(value);
  if (schema.type === 'null') return value === null;
  if (schema.type !== 'object') return typeof value === (schema.type === 'integer' ? 'number' : schema.type);
  if (!isRecord(value)) return false;
  return Object.entries(asSchema(schema.properties)).every(([name, field]) => {
    if (!isRequired(schema, name)) return true;
    return name in value && (!('const' in asSchema(field)) || matches(value[name], asSchema(field)));
  });
}

function restore(value: unknown, schema: JsonSchema): unknown {
  const branches = branchesOf(schema);
  if (branches) {
    const branch = branches.find((one) => matches(value, one)) ?? branches.find(isFreeForm);
    return branch ? restore(value, branch) : value;
  }
  if (isFreeForm(schema)) {
    const parsed = typeof value === 'string' ? tryParseJson(value) : undefined;
    return parsed === undefined ? value : parsed;
  }
  if (Array.isArray(value)) return value.map((item) => restore(item, asSchema(schema.items)));
  if (!isRecord(value)) return value;
  const fields = asSchema(schema.properties);
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, item]) => {
      if (!Object.hasOwn(fields, name)) return [[name, item]];
      const field = asSchema(fields[name]);
      return item === null && !isRequired(schema, name) && !allowsNull(field) ? [] : [[name, restore(item, field)]];
    }),
  );
}

const needsWrapping = (schema: JsonSchema): boolean => schema.type !== 'object' || isFreeForm(schema);

/**
 * The schema as strict mode takes it: an object at the top, every field required and no others allowed. An optional
 * field becomes nullable, and a free-form value a string of JSON.
 */
export function toStrict(schema: JsonSchema): JsonSchema {
  if (!needsWrapping(schema)) return convert(schema);
  return convert({ type: 'object', properties: { value: schema }, required: ['value'] });
}

/** Turns a reply to `toStrict(schema)` into a reply to `schema`. Parts that do not fit are left for validation. */
export function fromStrict(value: unknown, schema: JsonSchema): unknown {
  return restore(needsWrapping(schema) && isRecord(value) && 'value' in value ? value.value : value, schema);
}
