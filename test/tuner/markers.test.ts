import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decodeFile, literalFor, rewrite } from '../../src/tuner/knobs/knob.js';
import { findMarked } from '../../src/tuner/knobs/markers.js';
import { fromUnit } from '../../src/tuner/search/space.js';

const setKnob = (bytes, site, value) => rewrite(bytes, [{ site, literal: literalFor(site, value) }]);

describe('a marked line', () => {
  // The code, its comment, the knob's name, a new value (or the index of an option), and the code after the edit.
  test.for([
    ['const BITS = 12;', '// tune: 8..16', 'BITS', 15, 'const BITS = 15;'],
    ['#define WINDOW 4096UL', '/* tune: 8..8192 log */', 'WINDOW', 64, '#define WINDOW 64UL'],
    ['const N2: u32 = 1_000_u32;', '//tune:1..2_000_000', 'N2', 1234567, 'const N2: u32 = 1_234_567_u32;'],
    ["auto n = 1'000;", "// don't go far, tune: 1..99999", 'n', 20000, "auto n = 20'000;"],
    ['var depth int = 3', '// tune: 1..9 (levels)', 'depth', 4, 'var depth int = 4'],
    ['mask := 0xFF', '// tune: 0x10..0xFFF', 'mask', 2748, 'mask := 0xABC'],
    ['float k = 1.5f;', '// tune: 0.0..4.0', 'k', 2, 'float k = 2.0f;'],
    ['float k = 1.f;', '// tune: 0.0..4.0', 'k', 0.25, 'float k = 0.25f;'],
    ['lr = 3e-4', '# tune: 1e-6..1e-1 log', 'lr', 0.00001, 'lr = 1.0e-5'],
    ['p = .5', '# tune: 0.0..1.0', 'p', 1e-7, 'p = 1.0e-7'],
    ['scale = 1', '# tune: 0.5..2.0', 'scale', 2, 'scale = 2.0'],
    ['steps = 2.0', '# tune: 1..8', 'steps', 3, 'steps = 3.0'],
    ['x = 1 << 3', '// tune: 2..10', 'x', 9, 'x = 1 << 9'],
    ['x = 4096 * 2', '// tune: 1..8', 'x', 3, 'x = 4096 * 3'],
    [
      'p.add_argument("-b", "--batch-size", default=32)',
      '# tune: 8..64',
      'batch-size',
      9,
      'p.add_argument("-b", "--batch-size", default=9)',
    ],
    [
      'p.add_argument("--x", type=int); f(default=3)',
      '# tune: 1..9',
      'default',
      4,
      'p.add_argument("--x", type=int); f(default=4)',
    ],
    ['bias = -5', '# tune: -9..9', 'bias', 3, 'bias = 3'],
    ['y = x-5', '# tune: -9..9', 'y', -3, 'y = x- -3'],
    ['head -5', '# tune: 1..9', 'head', 7, 'head -7'],
    ['f(a=1, b=2, c=sha256(v1.x2, "9"))', '# tune: 1..9', 'b', 7, 'f(a=1, b=7, c=sha256(v1.x2, "9"))'],
    ['for i in 0..10 {', '// tune: 1..20', 'in', 12, 'for i in 0..12 {'],
    ['half = n // 2', ' # noqa: E501  # tune: 1..9', 'half', 3, 'half = n // 3'],
    ['local n = m // 2', '-- tune: 1..9', 'n', 3, 'local n = m // 3'],
    ['x = 5 /* 3 */;', '// was 4 // tune: 1..9', 'x', 6, 'x = 6 /* 3 */;'],
    ['x = 5;', '// not 4; tune: 1..9', 'x', 6, 'x = 6;'],
    ['get("http://a/#1", 5)', '// tune: 1..9', 'get', 6, 'get("http://a/#1", 6)'],
    ['  8,', '// max_chain, tune: 4..64', 'max_chain', 9, '  9,'],
    ['if (n === 3 && gap > 4096/*FAR*/) {', '// tune: 1..9000', 'FAR', 9, 'if (n === 3 && gap > 9/*FAR*/) {'],
    ['WORKERS="4"', '# tune: 1..9', 'WORKERS', 8, 'WORKERS="8"'],
    ['(setq gc-limit 5)', ';; tune: 1..9', 'gc-limit', 6, '(setq gc-limit 6)'],
    ['LIMIT 10', '-- tune: 1..99', 'LIMIT', 20, 'LIMIT 20'],
    ['<size>5</size>', '<!-- tune: 1..9 -->', 'size', 6, '<size>6</size>'],
    ['größe = 5', '% tune: 1..9', 'größe', 6, 'größe = 6'],
    ['  "block-size": 64,', '// tune: 256|64|128', 'block-size', 256, '  "block-size": 256,'],
    ["mode = 'fast'", '# tune: "fast"|"best"', 'mode', [1], "mode = 'best'"],
    ['const M: &\'static str = "a";', "// tune: 'a' | 'b c'", 'M', [1], 'const M: &\'static str = "b c";'],
    ['sep = "#"', '# tune: "#"|"|"|\'"\'', 'sep', [2], "sep = '\"'"],
    ['mode: fast', '# tune: "fast"|"best"', 'mode', [1], 'mode: best'],
    ['LAZY = False', '# tune: true|false', 'LAZY', [0], 'LAZY = True'],
    ['m = Mode.FAST;', '/* tune: FAST|BEST*/', 'm', [1], 'm = Mode.BEST;'],
    ['CFLAGS="-g -O2"', '# tune: -O2|-O3', 'CFLAGS', [1], 'CFLAGS="-g -O3"'],
    ['cap = "auto"', '# tune: "auto"|None', 'cap', [1], 'cap = None'],
  ])('%s %s', ([code, comment, name, value, after]) => {
    const line = `${code} ${comment}`;
    const { sites, faults } = findMarked(code.startsWith('local') ? 'a.lua' : 'a', line);
    expect([sites.map((site) => site.name), faults]).toEqual([[name], []]);
    const chosen = Array.isArray(value) ? sites[0].range.options[value[0]] : value;
    expect(setKnob(Buffer.from(line), sites[0], chosen).toString()).toBe(`${after} ${comment}`);
  });
});

test.for([
  ['x = 5 // tune: 8-512', '"8-512" is not a range'],
  ['x = 5 // tune:', 'is not a range'],
  ['x = 5 // tune: 1...9', 'is not a range'],
  ['x = 5 // size, tune: 1 to 9', 'is not a range'],
  ['x = 5 // tune: 1..9 lgo', '"lgo" follows the range'],
  ['x = 5 // tune: 9..1', 'does not rise'],
  ['x = 5 // tune: 1..1e999', 'does not rise'],
  ['x = 5 // tune: 0..9 log', 'cannot start at 0'],
  ['x = 5 // tune: 1..99999999999999999999', 'too wide'],
  ['x = 5 // tune: 5|5', 'offers one value'],
  ['x = 4096 * 2 // tune: 1024..8192', 'the value 2 is not in 1024..8192'],
  ['x = 64 * 1024 # tune: 1024..262144 log', 'the whole expression, 65536'],
  ['x = 1 << 10 // tune: 8..4096', 'the whole expression, 1024'],
  ['x = 5u // tune: 0.0..9.0', 'can only be whole'],
  ['x = y2 // tune: 1..9', 'nothing before the comment'],
  ['x = "slow" // tune: "fast"|"best"', 'nothing before the comment'],
  ['  // tune: 1..9', 'has its line to itself'],
])('%s is a fault', ([line, message]) => {
  const { sites, faults } = findMarked('src/a.c', `\r\n${line}\r\n`);
  expect(sites).toEqual([]);
  expect(faults).toEqual([expect.stringMatching(/^src\/a\.c:2: /)]);
  expect(faults[0]).toContain(message);
});

test.for([
  'log("x = 5 // tune: 1..9")',
  '// const OLD = 5; // tune: 1..9',
  ' * Write `x = 5 // tune: 1..9` to mark one.',
  '# tune: some day',
  'x = 5 // fine-tune: 1..9',
  'x = 5 // one more thing to tune: the size',
  'x = 5 // see tune::run',
  'options = { size: 5, tune: true }',
  'tune: build',
])('%s is only a mention', (line) => {
  expect(findMarked('a', line)).toEqual({ sites: [], faults: [] });
});

test.for([
  ['0.0', 'float'],
  ['0.5', 'float'],
  ['5e-1', 'float'],
  ['0', 'integer'],
  ['1e0', 'integer'],
])('%s in the range 0..1 is a knob of the kind %s', ([literal, kind]) => {
  expect(findMarked('a', `x = ${literal}  # tune: 0..1`).sites[0].range.kind).toBe(kind);
});

test('a default on a line of its own is named after its option', () => {
  const text = 'p.add_argument("--a", default=1)\np.add_argument(\n  "--depth",\n  default=3,  # tune: 1..9\n)\n';
  expect(findMarked('a.py', text).sites.map(({ name }) => name)).toEqual(['depth']);
});

const knobLine = fc.record({
  code: fc.constantFrom('x1 = ', 'f(2, "é 3", ', '\tsize: ', '#define N8 '),
  knob: fc.oneof(
    fc.integer({ min: -99999, max: 99999 }).map((n) => [`${n}`, '-99999..99999']),
    fc.nat(4095).map((n) => [`0x${n.toString(16)}u`, '0..4095']),
    fc.integer({ min: 1, max: 9 }).map((n) => [`${n}_000L`, '1..9_000_000 log']),
    fc.double({ min: -5, max: 5, noNaN: true }).map((n) => [`${n.toFixed(3)}f`, '-5.0..5.0']),
    fc.integer({ min: 1, max: 11 }).map((n) => [`2e-${n}`, '1e-12..1e22 log']),
    fc.constantFrom(["'a'", '"a"|"b 1"'], ['"b"', 'a|b'], ['TRUE', 'true|false'], ['8', '2|8|32']),
  ),
  after: fc.constantFrom('', ';', ', v2)'),
  comment: fc.constantFrom('//', '#', '--', '/*', ';'),
  end: fc.constantFrom('\n', '\r\n', '\r'),
  // Any bytes at all, valid UTF-8 or not.
  junk: fc.uint8Array({ maxLength: 6 }),
  unit: fc.double({ min: 0, max: 1, noNaN: true }),
});

test('setting knobs changes only their literals, and the file reads back with the new values', () => {
  const property = fc.property(fc.boolean(), fc.array(knobLine, { minLength: 1, maxLength: 5 }), (bom, lines) => {
    const build = (literals) =>
      Buffer.concat([
        Buffer.from(bom ? '\ufeff' : ''),
        ...lines.flatMap(({ code, knob, after, comment, end, junk }, k) => [
          Buffer.from(`${code}${literals[k]}${after} ${comment} tune: ${knob[1]}${end}`),
          junk,
          Buffer.from(end),
        ]),
      ]);
    const before = build(lines.map(({ knob }) => knob[0]));
    const { sites, faults } = findMarked('a', decodeFile(before));
    expect([sites.length, faults]).toEqual([lines.length, []]);
    const values = sites.map((site, k) => fromUnit(site.range, lines[k].unit));
    const edits = sites.map((site, k) => ({ site, literal: literalFor(site, values[k]) }));
    const after = rewrite(before, edits);
    expect(after).toEqual(build(edits.map(({ literal }) => literal)));
    const again = findMarked('a', decodeFile(after)).sites;
    expect(again.map(({ name, range, value }) => [name, range, value])).toEqual(
      sites.map(({ name, range }, k) => [name, range, values[k]]),
    );
    for (const { range, literal } of again) if (range.kind === 'float') expect(literal).toMatch(/[.e]/);
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

test('any line gives a knob that is really there, a fault or nothing', () => {
  const piece = fc.constantFrom(...'x = 5 -1 .. 9 0.5 e | " \' ` \\ // # /* */ tune: log true ( 0x'.split(' '), ' ');
  const property = fc.property(fc.array(piece), fc.array(piece), (code, rest) => {
    const line = `${code.join('')} // tune: ${rest.length % 2 ? '-9..9' : rest.join('')}`;
    const { sites, faults } = findMarked('a', line);
    expect(sites.length + faults.length).toBeLessThan(2);
    for (const { start, literal } of sites) expect(line.slice(start, start + literal.length)).toBe(literal);
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
});
