const COUNT = 26;
const COLUMNS = 6;
// The check has no tolerance, so the circles stay this far inside their cells to allow for rounding.
const MARGIN = 1e-12;

/** Returns 26 circles as `{ x, y, radius }`. They are all the same size, and fill a square grid row by row. */
export function pack() {
  const cell = 1 / COLUMNS;
  return Array.from({ length: COUNT }, (_, index) => ({
    x: ((index % COLUMNS) + 0.5) * cell,
    y: (Math.floor(index / COLUMNS) + 0.5) * cell,
    radius: cell / 2 - MARGIN,
  }));
}
