import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { writeReport } from '../../src/api/report-repo.js';
import { findTopic } from '../../src/repo/state/topic.js';
import { findProgram } from '../../src/system/process.js';
import { tempFolder, writeFiles } from '../helpers/files.js';
import { needs } from '../helpers/needs.js';
import { pawl, startPawl, until } from '../helpers/pawl.js';
import { scenario } from '../helpers/scenario.js';

const NASTY = '</summary></pre></script><img src=x onerror="window.hacked=1"><script>window.hacked=1</script>';
const script = {
  executor: ({ entrant, write, add }) => {
    write(`note-${entrant}.html`, NASTY);
    add('a.txt', entrant === 1 ? -10 : entrant === 2 ? 5 : -100);
    return { summary: NASTY };
  },
  planner: ({ entrant }) => ({
    hypothesis: `Number ${entrant} ${NASTY}`,
    approach_family: ['data', 'architecture', 'other/<b>'][entrant - 1],
  }),
  architect: () => ({ feedback: `Advice ${NASTY}` }),
  usage: { cost_usd: 0.25 },
};

let s;
let browser;
beforeAll(async () => {
  s = await scenario({ goal: `Sum ${NASTY}`, targetValue: 250 });
  await s.run(script);
});
afterAll(() => browser?.close());

/** Opens a page, and collects its errors and its requests to other addresses. */
async function open(context, url, options = {}) {
  needs(context, 'chromium');
  browser ??= await chromium.launch({
    executablePath: findProgram('chromium'),
    args: ['--disable-gpu', '--disable-quic'],
  });
  const page = await browser.newPage(options);
  context.onTestFinished(() => page.close());
  page.setDefaultTimeout(120_000);
  const problems = [];
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  page.on('pageerror', (error) => problems.push(error.message));
  page.on(
    'request',
    (request) => request.url().startsWith(url) || request.url().startsWith('data:') || problems.push(request.url()),
  );
  await page.goto(url);
  return { page, problems };
}

const reportUrl = async ({ repo }) => pathToFileURL((await writeReport(await findTopic({ repo }))).report).href;
const fitsItsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth);

test('each round draws the chart', () => {
  const png = readFileSync(join(s.root, 'tracking/progress.png'));
  expect([png.toString('latin1', 1, 4), png.readUInt32BE(16)]).toEqual(['PNG', 960]);
  expect(png.length).toBeGreaterThan(10_000);
});

test('the page starts with the result, opens an attempt from the chart, and keeps what agents wrote as text', async (context) => {
  const { page, problems } = await open(context, await reportUrl(s));
  expect(await page.locator('.tile strong').allTextContents()).toEqual([
    '3.33% better',
    'Yes, step by step',
    'No fault found',
    '$3.50',
    '1 change',
  ]);

  const chart = page.locator('.chart.wide');
  const [, x, y] = JSON.parse(await chart.getAttribute('data-places'))[0];
  await chart.hover({ position: { x, y } });
  expect(await page.locator('.tip').textContent()).toContain(`merged · 290 · Number 1 ${NASTY}`);
  await chart.click({ position: { x, y } });
  const opened = await page.locator('details[open]').innerText();
  for (const part of [`Advice ${NASTY}`, `+${NASTY}`, '300 → 290', 'benchmark', '$1.25'])
    expect(opened).toContain(part);

  expect(await page.locator('#attempt-1-3 summary').innerText()).toMatch(/^refused.*It did not pass the guard/s);

  await page.getByLabel('Kept only').check();
  expect(await page.locator('details:visible').count()).toBe(1);
  expect([await page.evaluate(() => window.hacked), await page.locator('img').count(), problems]).toEqual([
    undefined,
    0,
    [],
  ]);
});

test('it works by keyboard, in dark mode, on a phone', async (context) => {
  const { page, problems } = await open(context, await reportUrl(s), {
    colorScheme: 'dark',
    viewport: { width: 360, height: 700 },
  });
  for (const key of ['Tab', 'Tab', 'ArrowRight', 'ArrowRight']) await page.keyboard.press(key);
  expect(await page.locator('.tip').textContent()).toMatch(/worse · 305 · .* · It made the score worse/);
  await page.keyboard.press('Enter');
  expect(await page.locator('details[open] > summary:focus').innerText()).toContain('Number 2');
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(15, 19, 24)');
  expect([await fitsItsWidth(page), problems]).toEqual([true, []]);
});

test('--serve follows the loop, on loopback, read-only, and for its own host name only', async (context) => {
  const server = startPawl(['report', '--serve'], { cwd: s.repo });
  context.onTestFinished(() => void server.child.kill());
  const url = await until(() => server.output.stdout.match(/^http:\/\/127\.0\.0\.1:\d+\/\n/)?.[0].trim());
  const status = (path, options) =>
    new Promise((resolve) => get(url + path, options, (response) => resolve(response.resume().statusCode)));
  const asked = [
    status('', {}),
    status('', { headers: { host: 'example.invalid' } }),
    status('', { method: 'POST' }),
    status('config/settings.json', {}),
  ];
  expect(await Promise.all(asked)).toEqual([200, 403, 405, 404]);

  const { page, problems } = await open(context, url);
  await page.locator('#attempt-1-2 summary').click();
  await s.run(script);
  await page.getByRole('heading', { name: 'Round 2: 290 → 280' }).waitFor();
  expect([await page.locator('details[open]').getAttribute('id'), problems]).toEqual(['attempt-1-2', []]);
  server.child.kill('SIGINT');
  expect((await server.done).code).toBe(0);
});

test('1,000 rounds', async (context) => {
  const record = s.history(1);
  const rounds = Array.from({ length: 998 }, (_, index) => index + 3);
  writeFiles(
    s.root,
    Object.fromEntries(
      rounds.map((iteration) => [
        `state/iteration_history/round_${iteration}.json`,
        JSON.stringify({ ...record, iteration }),
      ]),
    ),
  );
  const { page, problems } = await open(context, await reportUrl(s));
  await page.locator('.chart.wide').focus();
  for (const key of ['End', 'Enter']) await page.keyboard.press(key);
  expect([await page.locator('details[open]').getAttribute('id'), problems]).toEqual(['attempt-1000-3', []]);
});

test("a skill's history is also shown as a page", async (context) => {
  const cwd = tempFolder({
    'tidy/SKILL.md': `---\nname: tidy\ndescription: Tidy tables. Good for: CSV ${NASTY.replaceAll('"', '')}\n---\n\nTidy them.\n`,
  });
  await pawl(['skill', 'improve', 'tidy'], { cwd });
  const file = (await pawl(['skill', 'history', 'tidy', '--html'], { cwd })).stdout.trim();
  const { page, problems } = await open(context, pathToFileURL(file).href, { viewport: { width: 360, height: 700 } });
  await page.locator('summary').first().click();
  expect(await page.locator('details[open]').innerText()).toMatch(/repaired.*pawl skill rollback.*<img src=x/s);
  expect([await page.locator('img').count(), await fitsItsWidth(page), problems]).toEqual([0, true, []]);
});
