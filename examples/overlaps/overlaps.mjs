// Finds the circles that overlap. Circles are sorted into the cells of a grid, and compared only within a cell.
const CELL_SIZE = 2000; // tune: 10..5000 log

/** Each circle is `{ x, y, r }`. Returns the pairs of indexes `[i, j]` with i < j, in order. Touching is no overlap. */
export function overlaps(circles) {
  const found = new Set();
  for (const cell of cellsOf(circles)) {
    for (const i of cell) {
      for (const j of cell) {
        if (i < j && overlap(circles[i], circles[j])) found.add(`${i},${j}`);
      }
    }
  }
  return [...found].map((pair) => pair.split(',').map(Number)).sort((a, b) => a[0] - b[0] || a[1] - b[1]);
}

function cellsOf(circles) {
  const cells = new Map();
  for (const [index, { x, y, r }] of circles.entries()) {
    for (let column = Math.floor((x - r) / CELL_SIZE); column * CELL_SIZE <= x + r; column++) {
      for (let row = Math.floor((y - r) / CELL_SIZE); row * CELL_SIZE <= y + r; row++) {
        const key = `${column},${row}`;
        cells.set(key, [...(cells.get(key) ?? []), index]);
      }
    }
  }
  return cells.values();
}

function overlap(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y) < a.r + b.r;
}
