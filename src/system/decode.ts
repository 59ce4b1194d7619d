// Turns the bytes of a user's file into text. No encoding is guessed: UTF-16 is recognised only by its BOM.

const BY_BOM: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

function encodingByBom(bytes: Buffer): string | undefined {
  return BY_BOM[bytes.toString('hex', 0, 2)];
}

function decode(bytes: Buffer, encoding: string, { keepBom }: { keepBom: boolean }): string | undefined {
  try {
    const text = new TextDecoder(encoding, { fatal: true, ignoreBOM: keepBom }).decode(bytes);
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

/** The text of a file that pawl only reads, without its BOM. Undefined unless it is UTF-8, or UTF-16 with a BOM. */
export function decodeText(bytes: Buffer): string | undefined {
  return decode(bytes, encodingByBom(bytes) ?? 'utf-8', { keepBom: false });
}

/** The text of a file that may be written back. It must be UTF-8 and keeps its BOM, so that no other byte changes. */
export function decodeForEditing(bytes: Buffer): string | undefined {
  return decode(bytes, 'utf-8', { keepBom: true });
}

/** Where and why `decodeForEditing` refuses these bytes. */
export function encodingFault(bytes: Buffer): { line: number; reason: string } {
  if (encodingByBom(bytes)) return { line: 1, reason: 'it starts with the byte order mark of UTF-16 or UTF-32' };
  const text = bytes.toString();
  const line = text.slice(0, text.search(/[\0\ufffd]/)).split(/\r\n?|\n/).length;
  const found = bytes.includes(0) ? 'NUL bytes, as UTF-16 and binary files do' : 'bytes of another encoding';
  return { line, reason: `line ${line} has ${found}` };
}
