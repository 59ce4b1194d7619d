// Full-text search over a site's pages, with spelling correction. README.md gives the exact rules.

const STOP_WORDS = 'a an and are as at be by for from in is it of on or that the this to was with'.split(' ');

function wordsOf(text) {
  const plain = text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();
  return plain.split(/[^a-z0-9]+/).filter((word) => word !== '' && !STOP_WORDS.includes(word));
}

function editDistance(a, b) {
  const table = Array.from({ length: a.length + 1 }, (_, row) => [row]);
  for (let column = 1; column <= b.length; column++) table[0].push(column);
  for (let row = 1; row <= a.length; row++) {
    for (let column = 1; column <= b.length; column++) {
      const swap = table[row - 1][column - 1] + (a[row - 1] === b[column - 1] ? 0 : 1);
      table[row].push(Math.min(swap, table[row - 1][column] + 1, table[row][column - 1] + 1));
    }
  }
  return table[a.length][b.length];
}

export class SiteSearch {
  pages = [];
  vocabulary = [];

  /** Adds a page, or replaces the one with its URL. */
  add({ url, title, body }) {
    this.pages = this.pages.filter((page) => page.url !== url);
    this.pages.push({ url, title, body, words: wordsOf(body) });
    for (const word of wordsOf(`${title} ${body}`)) {
      if (!this.vocabulary.includes(word)) this.vocabulary.push(word);
    }
  }

  correct(word) {
    if (this.vocabulary.includes(word)) return word;
    const ranked = this.vocabulary
      .map((known) => ({ known, distance: editDistance(word, known) }))
      .sort((a, b) => a.distance - b.distance || (a.known < b.known ? -1 : 1));
    return ranked[0]?.distance <= 2 ? ranked[0].known : word;
  }

  weight(page, term) {
    const uses = (words) => words.filter((word) => word === term).length;
    return 3 * uses(wordsOf(page.title)) + uses(page.words);
  }

  snippet(page, terms) {
    const sentences = page.body.split(/(?<=[.!?])\s+/);
    return sentences.find((sentence) => wordsOf(sentence).some((word) => terms.includes(word))) ?? '';
  }

  search(query, limit = 10) {
    const terms = [...new Set(wordsOf(query).map((word) => this.correct(word)))];
    const rarities = terms.map((term) => {
      const holders = this.pages.filter((page) => this.weight(page, term) > 0);
      return Math.round(100 * Math.log(1 + this.pages.length / (1 + holders.length)));
    });
    return this.pages
      .map((page) => ({
        page,
        score: terms.reduce((sum, term, index) => sum + this.weight(page, term) * rarities[index], 0),
      }))
      .filter(({ score }) => score > 0)
      .map(({ page, score }) => ({ url: page.url, score, snippet: this.snippet(page, terms) }))
      .sort((a, b) => b.score - a.score || (a.url < b.url ? -1 : 1))
      .slice(0, limit);
  }
}
