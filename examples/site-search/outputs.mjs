// Prints what the search returns for a site drawn from PAWL_SEED. Pawl compares this between two versions, so it needs no
// expected results.
import { SiteSearch } from './search.mjs';
import { workload } from './workload.mjs';

const ODD_QUERIES = ['', '  ', 'THE', 'Ça', 'ÉÉ ß', '__proto__', 'constructor', '42', 'x'.repeat(200)];

const site = new SiteSearch();
const print = (...request) => console.log(JSON.stringify(request), JSON.stringify(site.search(...request)));

site.add({ url: '/odd', title: 'ÇA 42', body: 'The constructor! Ça va? __proto__' });
for (const { add, query } of workload(Number(process.env.PAWL_SEED ?? 1), 30, 80)) {
  if (add) {
    site.add(add);
    continue;
  }
  print(query);
  print(query.toUpperCase(), 3);
  // A cache that hands out the same objects twice would show here.
  for (const hit of site.search(query)) hit.score = -1;
  print(query);
}
for (const query of ODD_QUERIES) print(query);
