import { closeSync, openSync, readSync, statSync } from 'node:fs';

const CHUNK = 2 ** 20;
/** In a line too long for one chunk, each JSON string keeps this many bytes. */
const STRING_KEPT = 8192;
const [NEWLINE, QUOTE, BACKSLASH, LETTER_U] = [10, 34, 92, 117];

/**
 * The lines of a JSON Lines file, read in constant memory. In a line of over a megabyte, such as a message with a
 * screenshot, long strings are cut short and the line stays JSON. A line that is still too long is given as undefined.
 */
export function* readLines(path: string): Generator<string | undefined> {
  const descriptor = openSync(path, 'r');
  try {
    yield* split(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Whether the last line lacks its line feed, as after a kill or from some editors. */
export function lacksFinalNewline(file: string): boolean {
  const { size } = statSync(file);
  const last = Buffer.from('\n');
  const descriptor = openSync(file, 'r');
  if (size > 0) readSync(descriptor, last, 0, 1, size - 1);
  closeSync(descriptor);
  return last.toString() !== '\n';
}

function* split(descriptor: number): Generator<string | undefined> {
  const buffer = Buffer.allocUnsafe(CHUNK);
  let held = 0;
  let longLine: Shrinker | undefined;
  for (;;) {
    const read = readSync(descriptor, buffer, held, CHUNK - held, null);
    if (read === 0) break;
    const bytes = buffer.subarray(0, held + read);
    let start = 0;
    for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
      yield longLine ? longLine.add(bytes.subarray(start, end)).text() : bytes.toString('utf8', start, end);
      longLine = undefined;
      start = end + 1;
    }
    held = bytes.length - start;
    if (longLine || held === CHUNK) {
      longLine = (longLine ?? new Shrinker()).add(bytes.subarray(start));
      held = 0;
    } else buffer.copyWithin(0, start, bytes.length);
  }
  if (longLine || held > 0) yield longLine ? longLine.text() : buffer.toString('utf8', 0, held);
}

/** Copies JSON text, leaving out the end of each long string. It never cuts inside an escape. */
class Shrinker {
  private readonly kept = Buffer.allocUnsafe(CHUNK);
  private size = 0;
  /** Bytes seen of the current string; -1 outside a string. */
  private inString = -1;
  /** Bytes left of the current escape; -1 right after its backslash. */
  private inEscape = 0;
  private keeping = true;

  add(bytes: Buffer): this {
    for (let index = 0; index < bytes.length && this.size <= CHUNK; index++) {
      const byte = bytes[index] ?? 0;
      if (this.inString < 0) this.inString = byte === QUOTE ? 0 : -1;
      else if (this.inEscape !== 0) this.inEscape = this.inEscape > 0 ? this.inEscape - 1 : byte === LETTER_U ? 4 : 0;
      else {
        this.inString = byte === QUOTE ? -1 : this.inString + 1;
        this.keeping = this.inString <= STRING_KEPT;
        if (byte === BACKSLASH) this.inEscape = -1;
      }
      if (this.keeping) this.kept[this.size++] = byte;
    }
    return this;
  }

  text(): string | undefined {
    return this.size > CHUNK ? undefined : this.kept.toString('utf8', 0, this.size);
  }
}
