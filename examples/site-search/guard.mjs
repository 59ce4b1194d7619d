// Fails unless the search follows README.md: on worked cases, on a new site against the rules spelt out, and on sites
// of the benchmark's size against recorded results.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { SiteSearch } from './search.mjs';
import { play, workload } from './workload.mjs';

const site = new SiteSearch();
const urls = (...request) => site.search(...request).map(({ url }) => url);
assert.deepEqual(urls('anything'), []);
site.add({ url: '/b', title: 'Tea', body: 'The café opens at 9. Green tea is served! Ask the constructor.' });
site.add({ url: '/a', title: 'Coffee', body: 'No tea here. The CAFE sells cake.' });
assert.deepEqual(site.search('tea'), [
  { url: '/b', score: 204, snippet: 'Green tea is served!' },
  { url: '/a', score: 51, snippet: 'No tea here.' },
]);
assert.deepEqual(site.search('tea TEA teq'), site.search('tea'), 'A term counts once.');
assert.deepEqual(site.search('coffee'), [{ url: '/a', score: 207, snippet: '' }]);
assert.deepEqual(urls('Café'), ['/a', '/b'], 'Accents and case are ignored, and ties go by URL.');
assert.deepEqual(urls('cafe', 1), ['/a']);
assert.deepEqual(urls('caxe'), ['/a', '/b'], '"cafe" comes before "cake".');
assert.deepEqual(urls('constructor'), ['/b']);
assert.deepEqual(urls('xxrved'), ['/b'], 'Two edits are corrected.');
assert.deepEqual(urls('xxxved'), [], 'Three are not.');
assert.deepEqual([urls(''), urls('the of'), urls('?!')], [[], [], []]);
site.add({ url: '/a', title: 'Closed', body: 'Xxxved.' });
assert.deepEqual([urls('tea'), urls('xxxved')], [['/b'], ['/a']], 'A replaced page is searched as it is now.');
assert.deepEqual(urls('cake'), [], 'A word stays known after its page is replaced.');
assert.deepEqual(new SiteSearch().search('tea'), [], 'Two sites share nothing.');

const steps = workload(Number(process.env.PAWL_SEED ?? 2), 25, 60);
const pages = new Map();
const searched = new SiteSearch();
const split = (text) => text.toLowerCase().replaceAll('é', 'e').match(/\w+/g);
for (const { add, query } of steps) {
  if (add) {
    pages.set(add.url, add);
    searched.add(add);
    continue;
  }
  const terms = [...new Set(split(query))];
  const weight = ({ title, body }, term) =>
    [title, title, title, body].flatMap(split).filter((word) => word === term).length;
  const holders = terms.map((term) => [...pages.values()].filter((page) => weight(page, term) > 0).length);
  // The recorded results below cover corrected words. Those of three letters or fewer may be stop words.
  if (holders.includes(0) || terms.some((term) => term.length < 4)) continue;
  const rarity = (index) => Math.round(100 * Math.log(1 + pages.size / (1 + holders[index])));
  const scores = [...pages.values()]
    .map((page) => [page.url, terms.reduce((sum, term, index) => sum + weight(page, term) * rarity(index), 0)])
    .filter(([, score]) => score > 0);
  const found = searched.search(query, pages.size).map(({ url, score }) => [url, score]);
  assert.deepEqual(new Map(found), new Map(scores), `Wrong scores for "${query}".`);
}

const RECORDED = [
  [11, 300, 60, '6c2393a4037abac9'],
  [12, 40, 200, 'a7f3af9c4411ae52'],
];
for (const [seed, pageCount, visitCount, expected] of RECORDED) {
  const answers = play(new SiteSearch(), workload(seed, pageCount, visitCount));
  const rows = answers.map((hits) => hits.map(({ url, score, snippet }) => [url, score, snippet]));
  const digest = createHash('sha256').update(JSON.stringify(rows)).digest('hex').slice(0, 16);
  assert.equal(digest, expected, `The results for workload(${seed}, ${pageCount}, ${visitCount}) have changed.`);
}
console.log('The search follows its rules.');
