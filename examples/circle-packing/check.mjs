// Checks a packing in exact arithmetic. Every double is a whole multiple of 2^-1074, so each length is held as the
// BigInt numerator of a fraction over 2^1074, and no comparison rounds.
const COUNT = 26;
const FRACTION_BITS = 1074n;
const ONE = 1n << FRACTION_BITS;

function toExact(number) {
  let whole = number;
  let doublings = 0n;
  for (; !Number.isInteger(whole); doublings++) whole *= 2;
  return BigInt(whole) << (FRACTION_BITS - doublings);
}

/** Returns the nearest double, by way of the decimal form: n / 2^k equals n × 5^k / 10^k. */
const toNumber = (exact) => Number(`${exact * 5n ** FRACTION_BITS}e-${FRACTION_BITS}`);

const toExactCircle = ({ x, y, radius }) => ({ x: toExact(x), y: toExact(y), radius: toExact(radius) });

function numberFaults(circle, index) {
  const faults = ['x', 'y', 'radius']
    .filter((key) => !Number.isFinite(circle?.[key]))
    .map((key) => `The ${key} of circle ${index} is ${JSON.stringify(circle?.[key])}, which is not a finite number.`);
  if (faults.length > 0 || circle.radius > 0) return faults;
  return [`The radius of circle ${index} is ${circle.radius}, which is not positive.`];
}

function edgeFaults({ x, y, radius }, index) {
  const excesses = { left: radius - x, right: x + radius - ONE, bottom: radius - y, top: y + radius - ONE };
  return Object.entries(excesses)
    .filter(([, excess]) => excess > 0n)
    .map(([edge, excess]) => `Circle ${index} crosses the ${edge} edge by ${toNumber(excess).toExponential(2)}.`);
}

function overlapFaults(a, index, circles) {
  return circles.flatMap((b, other) => {
    if (other <= index) return [];
    const [dx, dy, radii] = [a.x - b.x, a.y - b.y, a.radius + b.radius];
    const excess = radii * radii - dx * dx - dy * dy;
    if (excess <= 0n) return [];
    // The depth is radii - distance. As a quotient it stays accurate when the two are nearly equal.
    const depth = excess / (radii + toExact(Math.hypot(toNumber(dx), toNumber(dy))));
    return `Circles ${index} and ${other} overlap by ${toNumber(depth || 1n).toExponential(2)}.`;
  });
}

/** Returns a sentence for each fault of the first kind that it finds: the count, the numbers, the edges or overlaps. */
export function findFaults(circles) {
  if (!Array.isArray(circles)) return [`pack() must return an array of ${COUNT} circles.`];
  if (circles.length !== COUNT) return [`pack() must return ${COUNT} circles, but it returned ${circles.length}.`];
  const malformed = circles.flatMap(numberFaults);
  if (malformed.length > 0) return malformed;
  const exact = circles.map(toExactCircle);
  const outside = exact.flatMap(edgeFaults);
  return outside.length > 0 ? outside : exact.flatMap(overlapFaults);
}

/** The sum is rounded only once, so the order of the circles cannot change it. */
export const sumOfRadii = (circles) => toNumber(circles.reduce((sum, { radius }) => sum + toExact(radius), 0n));
