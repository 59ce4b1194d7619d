// Prints the sum of the radii with every digit of a double, and fails unless the packing is valid.
import { sumOfRadii } from './check.mjs';
import { runPack } from './run-pack.mjs';

console.log(JSON.stringify({ sum_of_radii: sumOfRadii(runPack()) }));
