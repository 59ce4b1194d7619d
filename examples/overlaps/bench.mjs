import { overlaps } from './overlaps.mjs';
import { scene } from './scene.mjs';

const circles = scene(process.env.PAWL_SEED, 8000, 6000);
const start = performance.now();
overlaps(circles);
console.log(JSON.stringify({ ms: performance.now() - start }));
