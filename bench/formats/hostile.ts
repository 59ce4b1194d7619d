/** Output that makes a careless parser quadratic, or overflows its stack: a start, a part to repeat, and an end. */
const SHAPES: Record<string, [string, string, string?]> = {
  'open braces': ['', '{'],
  'unclosed objects': ['', '{"a":'],
  'unclosed objects, one a line': ['', '{"a":\n'],
  'a deep array': ['{"primary":', '['],
  'objects in a torn array': ['{"a":[', '\n{"b":1},'],
  'small objects': ['', '{"a":1}\n'],
  'an endless string': ['{"a":"', '\\"'],
  'NaN after NaN': ['{"a":[', 'NaN,', '1]}'],
  'a key and spaces': ['"primary"', ' '],
  digits: ['', '1', 'x'],
  'empty lines': ['x', '\r\n'],
  'short lines': ['', 'x\n'],
  'an unfinished colour': ['\x1b[', '1;'],
  'unfinished titles': ['', '\x1b]0;'],
  'METRIC lines': ['', 'METRIC a=1\n'],
  'a wide METRIC line': ['METRIC', ' ', 'x=1'],
  'Go results': ['', 'BenchmarkA-2 1 1 ns/op\n'],
  'a wide Go result': ['BenchmarkA 1 1 ns/op', ' 1 x'],
  'Go events': ['', '{"Action":"output","Output":"x"}\n'],
  'hyperfine results': ['', 'Benchmark 1: a\nTime (abs ≡): 1 ms\n'],
  'a wide pytest row': ['Name (time in s)  Mean\n-\n', '( '],
  'pytest rows': [`Name (time in s)${'  Mean'.repeat(99)}\n-\n`, 'a 1\n'],
  'unfinished Criterion estimates': ['', 'time: [1 ns 1 '],
  'unfinished bencher lines': ['test', ' ... bench: 1'],
};

export function hostileOutputs(length: number): [name: string, text: string][] {
  return Object.entries(SHAPES).map(([name, [start, part, end = '']]) => [
    name,
    start + part.repeat(Math.ceil(length / part.length)) + end,
  ]);
}
