/** A line's indentation, its `- ` marker, its key, and its value: in quotes with no escape, or plain. */
const LINE =
  /^( *)(- )?(?:([A-Za-z_][\w.-]{0,63}):(?: |$))?(?:"([^"\\\p{Cc}]*)"|([\w<$/(\u00c0-\ud7ff][^\p{Cc}#]*))?$/u;
const LOOKS_TYPED = /^(?:true$|false$|null$|__proto__$|\d)/i;

type Collection = Record<string, unknown> | unknown[];

/**
 * Reads the YAML that most people write: indented maps and lists of one-line text. Anything else, valid or not, gives
 * undefined and is left to the library, whose warm-up alone is a large share of the time of a check.
 * With `anyScalar`, numbers and booleans are let through as text, which is enough to tell that the source parses.
 */
export function readPlainYaml(source: string, anyScalar = false): Record<string, unknown> | undefined {
  if (source.length > 10_000) return undefined;
  const root = {};
  const open: { column: number; items: Collection }[] = [{ column: 0, items: root }];
  /** The key whose value is on the lines that follow. */
  let waiting: { map: Record<string, unknown>; key: string; column: number } | undefined;
  for (const line of source.split('\n')) {
    if (/^ *(?:#\P{Cc}*)?$/u.test(line)) continue;
    const [, margin, dash, key, quoted, plain] = LINE.exec(line) ?? [];
    const value = quoted ?? plain;
    if (margin === undefined || margin.length > 40 || (!key && (!dash || value === undefined))) return undefined;
    if (LOOKS_TYPED.test(key ?? '') || (plain && (/: |[: ]$/.test(plain) || (!anyScalar && LOOKS_TYPED.test(plain)))))
      return undefined;
    let column = margin.length;
    if (waiting) {
      if (column <= waiting.column) return undefined;
      const items = dash ? [] : {};
      waiting.map[waiting.key] = items;
      open.push({ column, items });
      waiting = undefined;
    }
    while ((open.at(-1)?.column ?? 0) > column) open.pop();
    const top = open.at(-1);
    if (top?.column !== column || Array.isArray(top.items) !== Boolean(dash)) return undefined;
    const map: Record<string, unknown> = Array.isArray(top.items) ? {} : top.items;
    if (Array.isArray(top.items)) top.items.push(key ? map : value);
    if (!key) continue;
    if (dash) {
      column += 2;
      open.push({ column, items: map });
    }
    if (Object.hasOwn(map, key)) return undefined;
    if (value === undefined) waiting = { map, key, column };
    else map[key] = value;
  }
  return waiting ? undefined : root;
}
