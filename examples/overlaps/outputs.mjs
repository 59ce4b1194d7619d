import { overlaps } from './overlaps.mjs';
import { scene } from './scene.mjs';

const seed = process.env.PAWL_SEED;
const crowded = scene(seed, 200, 150);
const withGiant = [...scene(seed, 500, 9000), { x: 0, y: 0, r: 1500 }];
for (const circles of [[], crowded, withGiant, scene(seed, 3000, 5000)])
  for (const pair of overlaps(circles)) console.log(pair);
