// Imports point down this list. Folders in one row may not import each other.
const layers = [
  ['cli'],
  ['index.ts'],
  ['api'],
  ['report'],
  ['remote'],
  ['repo', 'skill'],
  ['agents', 'tuner'],
  ['measure'],
  ['git'],
  ['stats', 'markdown'],
  ['system'],
];

const direction = layers.flatMap((row, depth) =>
  row.flatMap((name) => {
    const banned = [...layers.slice(0, depth).flat(), ...row.filter((other) => other !== name)];
    if (banned.length === 0) return [];
    const to = { path: `^src/(${banned.join('|')})(/|$)` };
    return [{ name: `${name}-imports-down`, severity: 'error', from: { path: `^src/${name}(/|$)` }, to }];
  }),
);

module.exports = {
  forbidden: [
    ...direction,
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    {
      name: 'pure-layers-do-no-io',
      severity: 'error',
      from: { path: '^src/(stats|markdown)/' },
      to: { path: '^(node:)?(fs|child_process|net|http)' },
    },
    {
      name: 'one-process-runner',
      severity: 'error',
      from: { pathNot: '^src/system/' },
      to: { path: '^(node:)?child_process$' },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
