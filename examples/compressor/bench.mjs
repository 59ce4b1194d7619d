// Prints the compressed size of a fixed set of files. The same code always gets the same score.
import { compress } from './compress.mjs';
import { samples } from './samples.mjs';

const sizes = Object.entries(samples(1, 70)).map(([name, file]) => [name, compress(file).length]);
const bytes = sizes.reduce((sum, [, size]) => sum + size, 0);
console.log(JSON.stringify({ bytes, sub_scores: Object.fromEntries(sizes) }));
