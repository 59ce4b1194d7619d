/** A square matrix, row after row. Only the lower triangle is used. */
export interface Triangle {
  size: number;
  cells: Float64Array;
}

export function dot(a: Float64Array, b: Float64Array, length = a.length, fromA = 0, fromB = 0): number {
  let sum = 0;
  for (let k = 0; k < length; k += 1) sum += (a[fromA + k] as number) * (b[fromB + k] as number);
  return sum;
}

/** Overwrites a positive definite matrix with L, where L Lᵀ is that matrix. */
export function cholesky({ size, cells }: Triangle): void {
  for (let i = 0; i < size; i += 1) {
    for (let j = 0; j <= i; j += 1) {
      const rest = (cells[i * size + j] as number) - dot(cells, cells, j, i * size, j * size);
      cells[i * size + j] = i === j ? Math.sqrt(Math.max(rest, 1e-12)) : rest / (cells[j * size + j] as number);
    }
  }
}

/** Overwrites b with L⁻¹ b. A short b is solved against L's top left corner. */
export function solve({ size, cells }: Triangle, b: Float64Array): Float64Array {
  for (let i = 0; i < b.length; i += 1) {
    b[i] = ((b[i] as number) - dot(cells, b, i, i * size)) / (cells[i * size + i] as number);
  }
  return b;
}

/** The transpose of L⁻¹: row i is zero before its diagonal. */
export function invertTransposed({ size, cells }: Triangle): Float64Array {
  const inverse = new Float64Array(size * size);
  for (let j = 0; j < size; j += 1) {
    for (let i = j; i < size; i += 1) {
      const rest = (i === j ? 1 : 0) - dot(cells, inverse, i - j, i * size + j, j * size + j);
      inverse[j * size + i] = rest / (cells[i * size + i] as number);
    }
  }
  return inverse;
}
