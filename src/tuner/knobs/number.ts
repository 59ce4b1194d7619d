const DIGITS = String.raw`\d+(?:[_']\d+)*`;
const BASED = String.raw`0[xX][\da-fA-F]+(?:[_'][\da-fA-F]+)*|0[bB][01]+(?:[_'][01]+)*|0[oO][0-7]+(?:_[0-7]+)*`;
// The point of `5.` belongs to the number, and those of `0..9` and `5.max(n)` do not.
const FRACTION = String.raw`\.(?:${DIGITS}|(?![.\w])|(?=[eE][-+]?\d|[fF]\b))`;

/** An unsigned number as most languages write it, without a type suffix. */
export const NUMBER = String.raw`(?:${BASED}|(?:${DIGITS}(?:${FRACTION})?|\.${DIGITS})(?:[eE][-+]?\d+)?)`;

const PARTS = new RegExp(String.raw`^([-+]?)(${NUMBER})([A-Za-z_]\w*)?$`);
const RADIX: Record<string, number> = { '0x': 16, '0b': 2, '0o': 8 };

interface NumberLiteral {
  value: number;
  /** Without the sign and the suffix. */
  digits: string;
  radix: number;
  float: boolean;
  /** A type or a unit: `f`, `UL`, `_usize`, `ms`. */
  suffix: string;
}

export function readNumber(literal: string): NumberLiteral | undefined {
  const [, sign, digits, suffix = ''] = literal.match(PARTS) ?? [];
  if (digits === undefined) return undefined;
  const radix = RADIX[digits.slice(0, 2).toLowerCase()] ?? 10;
  const size = Number(digits.replace(/[_']/g, ''));
  return { value: sign === '-' ? 0 - size : size, digits, radix, float: radix === 10 && /[.eE]/.test(digits), suffix };
}

/** Whether the literal's base or suffix allows only whole numbers. */
export function isWholeOnly({ radix, suffix, float }: NumberLiteral): boolean {
  return radix !== 10 || (!float && /^_?(?:[ul]+|n|[iu](?:\d+|size))$/i.test(suffix));
}

/** Writes `value` in the style of `example`: the same base, digit groups and suffix, and as a float if it is one. */
export function spellNumber(value: number, example: NumberLiteral, float: boolean): string {
  const size = Math.abs(value);
  const digits = float || example.float ? spellFloat(size, /e/i.test(example.digits)) : spellWhole(size, example);
  return `${value < 0 ? '-' : ''}${digits}${example.suffix}`;
}

/** Always with a point, and a sign on any exponent: YAML 1.1 reads `1e-5` as text. */
function spellFloat(size: number, exponent: boolean): string {
  return (exponent ? size.toExponential() : String(size)).replace(/^\d+(?=e|$)/, '$&.0');
}

function spellWhole(size: number, { digits, radix }: NumberLiteral): string {
  const separator = digits.match(/[_']/)?.[0] ?? '';
  const grouped = size.toString(radix).replace(radix === 10 ? /\B(?=(?:.{3})+$)/g : /\B(?=(?:.{4})+$)/g, separator);
  if (radix === 10) return grouped;
  return digits.slice(0, 2) + (/[A-F]/.test(digits.slice(2)) ? grouped.toUpperCase() : grouped);
}
