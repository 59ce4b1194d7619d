import assert from 'node:assert/strict';
import { overlaps } from './overlaps.mjs';

const at = (x, y, r) => ({ x, y, r });
assert.deepEqual(overlaps([]), []);
assert.deepEqual(overlaps([at(0, 0, 5), at(50, 0, 5), at(-6, 0, 5)]), [[0, 2]]);
assert.deepEqual(overlaps([at(0, 0, 5), at(10, 0, 5)]), [], 'Touching is no overlap.');
assert.deepEqual(overlaps([at(0, 0, 900), at(700, 0, 1)]), [[0, 1]], 'A circle may be inside another.');
