// perf keeps a process's mappings after an exec. If the old program had a library at a lower address than the new one,
// perf cannot walk a stack out of that library, and about every second profile would lose the callers of libc.
// The layout of the file is in tools/perf/Documentation/perf.data-file-format.txt and perf_event.h, in Linux's source.
const { closeSync, openSync, readSync, writeSync } = require('node:fs');

const [RECORD_COMM, RECORD_MMAP2, MISC_COMM_EXEC] = [3, 10, 0x2000];

/** Stretches the first mapping after each exec, which is the stack, down to address 0. It then replaces the old ones. */
function dropMappingsAtExec(file) {
  const [descriptor, record] = [openSync(file, 'r+'), Buffer.alloc(80)];
  const read = (at) => readSync(descriptor, record, 0, record.length, at);
  read(0);
  const [start, size] = [40, 48].map((at) => Number(record.readBigUInt64LE(at)));
  const afterExec = new Set();
  for (let at = start; at < start + size && read(at) && record.readUInt16LE(6); at += record.readUInt16LE(6)) {
    const [type, pid] = [record.readUInt32LE(0), record.readUInt32LE(8)];
    if (type === RECORD_COMM && record.readUInt16LE(4) & MISC_COMM_EXEC) afterExec.add(pid);
    if (type !== RECORD_MMAP2 || !afterExec.delete(pid) || record.toString('latin1', 72) !== '[stack]\0') continue;
    record.writeBigUInt64LE(record.readBigUInt64LE(16) + record.readBigUInt64LE(24), 24);
    record.writeBigUInt64LE(0n, 16);
    writeSync(descriptor, record, 0, record.length, at);
  }
  closeSync(descriptor);
}

module.exports = { dropMappingsAtExec };
