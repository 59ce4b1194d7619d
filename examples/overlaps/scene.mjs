/** Random circles in a square around the origin. The same seed gives the same circles. */
export function scene(seed, count, size) {
  let state = Number(seed ?? 0) >>> 0;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const place = () => Math.round((random() - 0.5) * size);
  return Array.from({ length: count }, () => ({ x: place(), y: place(), r: 1 + Math.floor(random() * 20) }));
}
