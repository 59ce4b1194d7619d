// Makes a site and the visits to it from a seed: mostly searches, some with typing errors, and a few edits.

const SYLLABLES = 'ba ce di fo gu ha je ki lo mu na pe ri so tu va wé xi yo zu an el in or'.split(' ');
const FILLERS = 'the of and to in is for with'.split(' ');

export function workload(seed, pageCount, visitCount) {
  let state = seed >>> 0;
  const random = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const several = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const lexicon = several(pageCount * 8, () => several(2 + random(3), () => SYLLABLES[random(24)]).join(''));
  const word = () => lexicon[random(random(random(lexicon.length) + 1) + 1)];
  const sentence = () => several(5 + random(9), () => (random(4) ? word() : FILLERS[random(8)])).join(' ');
  const page = (index) => ({
    url: `/page/${index}`,
    title: several(2 + random(3), word)
      .join(' ')
      .toUpperCase(),
    body: several(4 + random(8), () => sentence() + '..!?'[random(4)]).join(' '),
  });
  const mistype = (text) => {
    const at = random(text.length);
    return text.slice(0, at) + 'qx'.slice(random(3)) + text.slice(at + random(2));
  };
  const visit = (index) => {
    if (index % 10 === 9) return { add: page(random(pageCount + 5)) };
    const words = several(1 + (index % 3), word);
    return { query: [index % 4 === 0 ? mistype(words[0]) : words[0], ...words.slice(1)].join(' ') };
  };
  return [...several(pageCount, (index) => ({ add: page(index) })), ...several(visitCount, visit)];
}

/** The results of each search, in order. */
export function play(site, steps) {
  const answers = [];
  for (const { add, query } of steps) {
    if (add) site.add(add);
    else answers.push(site.search(query));
  }
  return answers;
}
