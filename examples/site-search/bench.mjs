// Prints the milliseconds taken to load the search, index a site and serve its visits. PAWL_SEED draws the site.
import { play, workload } from './workload.mjs';

const steps = workload(Number(process.env.PAWL_SEED ?? 1), 300, 60);
const start = performance.now();
const { SiteSearch } = await import('./search.mjs');
const answers = JSON.stringify(play(new SiteSearch(), steps));
const ms = performance.now() - start;
if (!answers.includes('/page/')) throw new Error('No search found anything.');
console.log(JSON.stringify({ ms }));
