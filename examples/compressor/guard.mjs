// Fails unless decompressing gives back every input. PAWL_SEED makes the inputs new each time.
import { compress, decompress } from './compress.mjs';
import { randomFrom, samples } from './samples.mjs';

const seed = Number(process.env.PAWL_SEED ?? 2);
const random = randomFrom(seed);
const inputs = {
  ...samples(seed, 15),
  empty: Buffer.alloc(0),
  'one byte': Buffer.from([255]),
  zeros: Buffer.alloc(600),
  noise: Buffer.from(Array.from({ length: 600 }, () => random(256))),
};

// All are compressed first, so that remembering the latest input cannot pass for decompressing it.
const packed = Object.entries(inputs).map(([name, input]) => [name, Buffer.from(compress(input))]);
for (const [name, bytes] of packed) {
  if (!inputs[name].equals(decompress(bytes))) throw new Error(`The input "${name}" did not survive the round trip.`);
}
console.log(`${packed.length} inputs survived the round trip.`);
