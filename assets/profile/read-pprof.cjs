// Reads a CPU profile of Go. The numbers of the fields are from profile.proto in github.com/google/pprof.
// `go tool pprof` could do it, but recent versions of Go first have to build that tool.
const { gunzipSync } = require('node:zlib');
const { goFunctionAt } = require('./find-definition.cjs');

function varint(cursor) {
  let value = 0;
  for (let scale = 1; ; scale *= 128) {
    const byte = cursor.bytes.readUInt8(cursor.at++);
    value += (byte & 127) * scale;
    if (byte < 128) return value;
  }
}

/** Decodes a message into a function from a field's number to its values, which are numbers or bytes. */
function decode(bytes) {
  const fields = [];
  for (const cursor = { bytes, at: 0 }; cursor.at < bytes.length; ) {
    const [key, value] = [varint(cursor), varint(cursor)];
    const isBytes = (key & 7) === 2;
    fields[key >> 3] ??= [];
    fields[key >> 3].push(isBytes ? bytes.subarray(cursor.at, cursor.at + value) : value);
    if (isBytes) cursor.at += value;
  }
  return (number) => fields[number] ?? [];
}

/** The values of a repeated number, which may be packed into bytes. */
function numbers(values) {
  return values.flatMap((bytes) => {
    if (typeof bytes === 'number') return bytes;
    const unpacked = [];
    for (const cursor = { bytes, at: 0 }; cursor.at < bytes.length; ) unpacked.push(varint(cursor));
    return unpacked;
  });
}

function readPprof(compressed) {
  const profile = decode(gunzipSync(compressed));
  const [samples, locations, functions] = [2, 4, 5].map((number) => profile(number).map(decode));
  const text = ([index = 0]) => profile(6)[index].toString();
  const byId = (messages, read) => new Map(messages.map((message) => [message(1)[0], read(message)]));
  const functionsById = byId(functions, (one) => one);
  const frameOf = (line) => {
    const one = functionsById.get(line(1)[0]);
    const [name, path, [start]] = [text(one(2)), text(one(4)), one(5)];
    // Before Go 1.20, a profile does not say where a function starts.
    return start ? [[name.replace(/^[^[(]*\//, ''), path, start]] : goFunctionAt(path, line(2)[0]);
  };
  const inlined = byId(locations, (location) => location(4).map(decode).flatMap(frameOf));
  return samples.map((sample) => [numbers(sample(2))[1] / 1e6, numbers(sample(1)).flatMap((id) => inlined.get(id))]);
}

module.exports = { readPprof };
