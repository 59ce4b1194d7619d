// Makes the kinds of file that the compressor is meant for: a server log, a table and JSON records.

export function randomFrom(seed) {
  let state = seed >>> 0;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

const GOODS = 'kettle lantern blanket hammer notebook teapot ladder compass basket candle shovel mirror'.split(' ');
const TOWNS = 'Lisbon Oslo Nairobi Osaka Quito Perth Tallinn Toronto'.split(' ');
const STATES = 'delivered shipped packed waiting returned cancelled'.split(' ');

export function samples(seed, lines) {
  const random = randomFrom(seed);
  // Early items are the common ones, as in real data.
  const pick = (items) => items[random(random(items.length) + 1)];
  const file = (line) => Buffer.from(Array.from({ length: lines }, (_, index) => `${line(index)}\n`).join(''));
  let now = Date.UTC(2024, 2, 1);
  const time = () => {
    now += random(9000);
    return new Date(now).toISOString();
  };
  const request = () => `${pick(['GET', 'POST', 'PUT'])} /${pick(['shop', 'basket', 'api/stock'])}/${pick(GOODS)}`;
  return {
    log: file(() => `${time()} 10.0.${random(3)}.${random(40)} ${request()} ${pick([200, 304, 404])} ${random(90)}ms`),
    csv: file((row) => [4100 + row, pick(TOWNS), pick(GOODS), 1 + random(4), `${random(60)}.99`, pick(STATES)].join()),
    json: file((id) => JSON.stringify({ id, item: pick(GOODS), state: pick(STATES), to: { town: pick(TOWNS) } })),
  };
}
