// A `command:` agent that costs $0.75. It notes each launch in FOLDER/launches, and waits while FOLDER/hold exists.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const folder = process.argv[2];
const { context } = JSON.parse(readFileSync(0, 'utf8'));
appendFileSync(join(folder, 'launches'), `${context.index}\n`);
while (existsSync(join(folder, 'hold')) && context.index >= Number(readFileSync(join(folder, 'hold'), 'utf8'))) {
  await sleep(10);
}
console.log(JSON.stringify({ output: { summary: `paid ${process.env.OPENAI_API_KEY}` }, usage: { cost_usd: 0.75 } }));
