// A small context-mixing compressor. Several models each predict the next bit from the last few bytes, a mixer learns
// how far to trust each one, and an arithmetic coder spends few bits on what was predicted well.

const MAX_ORDER = 3; // tune: 1..5
const HASH_BITS = 16; // tune: 12..18
const COUNT_LIMIT = 30; // tune: 2..250 log
const FIRST_STEP = 0.5; // tune: 0.2..0.95
const LEARNING_RATE = 0.002; // tune: 0.0005..0.1 log
const START_WEIGHT = 0.3; // tune: 0.05..0.8

class Predictor {
  odds = new Float32Array((MAX_ORDER + 1) << HASH_BITS).fill(0.5);
  counts = new Uint8Array(this.odds.length);
  weights = new Float64Array(MAX_ORDER + 1).fill(START_WEIGHT);
  inputs = new Float64Array(MAX_ORDER + 1);
  slots = new Int32Array(MAX_ORDER + 1);
  /** For each order, a hash of that many latest bytes. */
  contexts = new Int32Array(MAX_ORDER + 1);
  /** The bits of the current byte so far, behind a leading 1. */
  partial = 1;
  mixed = 0.5;

  /** The chance that the next bit is 1, in 65,536ths. */
  predict() {
    let sum = 0;
    for (let order = 0; order <= MAX_ORDER; order++) {
      const slot =
        (order << HASH_BITS) + (Math.imul(this.contexts[order] + this.partial, 0x9e3779b1) >>> (32 - HASH_BITS));
      const p = 0.0005 + 0.999 * this.odds[slot];
      this.slots[order] = slot;
      this.inputs[order] = Math.log(p / (1 - p));
      sum += this.weights[order] * this.inputs[order];
    }
    this.mixed = 1 / (1 + Math.exp(-sum));
    return 1 + Math.floor(this.mixed * 65534);
  }

  learn(bit) {
    for (let order = 0; order <= MAX_ORDER; order++) {
      const slot = this.slots[order];
      this.weights[order] += LEARNING_RATE * (bit - this.mixed) * this.inputs[order];
      this.odds[slot] += (bit - this.odds[slot]) / (this.counts[slot] + 1 / FIRST_STEP);
      if (this.counts[slot] < COUNT_LIMIT) this.counts[slot]++;
    }
    this.partial = this.partial * 2 + bit;
    if (this.partial < 256) return;
    for (let order = MAX_ORDER; order > 0; order--) {
      const hash = Math.imul(this.contexts[order - 1] + this.partial, 0x2c1b3c6d);
      this.contexts[order] = hash ^ (hash >>> 15);
    }
    this.partial = 1;
  }
}

/** Narrows a 32-bit interval bit by bit. `choose` gives each bit, and `settle` takes each byte that is decided. */
function code(length, choose, settle) {
  const predictor = new Predictor();
  let low = 0;
  let high = 0xffffffff;
  for (let position = 0; position < length * 8; position++) {
    const middle = low + Math.floor(((high - low) * predictor.predict()) / 65536);
    const bit = choose(position, middle);
    if (bit) high = middle;
    else low = middle + 1;
    predictor.learn(bit);
    while (low >>> 24 === high >>> 24) {
      settle(low >>> 24);
      low = (low << 8) >>> 0;
      high = ((high << 8) | 255) >>> 0;
    }
  }
  return low;
}

const fourBytes = (value) => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255);

export function compress(input) {
  const output = fourBytes(input.length);
  const bitAt = (position) => (input[position >> 3] >> (7 - (position & 7))) & 1;
  const last = code(input.length, bitAt, (byte) => output.push(byte));
  return Buffer.from([...output, ...fourBytes(last)]);
}

export function decompress(input) {
  const output = Buffer.alloc(input.readUInt32BE(0));
  let window = input.readUInt32BE(4);
  let next = 8;
  const readBit = (position, middle) => {
    const bit = window <= middle ? 1 : 0;
    output[position >> 3] |= bit << (7 - (position & 7));
    return bit;
  };
  code(output.length, readBit, () => {
    window = ((window << 8) | input[next++]) >>> 0;
  });
  return output;
}
