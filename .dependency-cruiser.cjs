const { readdirSync } = require('node:fs');

// Inside each folder, imports point down its list. Names in one row may not import each other.
// Every folder that has sub-folders needs a list here.
const layers = {
  src: [
    'cli',
    'index',
    'api',
    'report',
    'remote',
    'repo skill',
    'agents tuner',
    'measure',
    'git',
    'stats markdown',
    'system',
  ],
  'src/cli': [
    'main try action',
    'flags',
    'compare',
    'compare-settings',
    'repo worker',
    'skill',
    'terminal flag-values keep-awake',
  ],
  'src/report': ['page', 'chart', 'repo skill compare', 'cases-markdown', 'format markup markdown'],
  'src/remote': [
    'coordinator worker status',
    'membership commit-transfer',
    'connection messages',
    'settings server-faults outage-warnings wakeable-sleep',
  ],
  'src/repo': [
    'loop compare doctor clean revert stop report-data',
    'standing',
    'resume setup finish live-check',
    'round',
    'pawl-folder rules',
    'run prompts',
    'attempt-details branch',
    'omc',
    'measure-context',
    'events worktrees',
    'summary config',
    'state',
    'replies',
  ],
  'src/skill': [
    'improve',
    'stages history feedback',
    'evaluate steering edit',
    'trial',
    'judges',
    'skill suite agent-session verdict',
    'store check',
    'candidate find input plugin',
    'state-root defaults roles',
  ],
  'src/skill/check': [
    'batch left-out',
    'check',
    'body-rules example-rules frontmatter-rules link-rules path-rules text-rules',
    'path-use',
    'mentions',
    'fence-rules quoting',
    'finding files',
    'rules secrets',
    'hosts',
  ],
  'src/agents': ['calls', 'drivers', 'terms', 'prices', 'backends', 'reply usage', 'steps', 'agent'],
  'src/agents/backends': [
    'registry',
    'claude codex gemini opencode anthropic openai command',
    'config',
    'backend',
    'program api-model failures strict-schema',
    'wait-time',
  ],
  'src/tuner': ['tune', 'next-step', 'trial-history trial-commits', 'search measurements', 'knobs'],
  'src/measure': [
    'doctor profile',
    'outputs baseline',
    'verdict local',
    'seals',
    'sandbox',
    'runner parse-command',
    'formats',
    'score',
  ],
  'src/measure/formats': [
    'read-score direction',
    'dict',
    'tools json plain regex list values',
    'suite',
    'reader',
    'json-scan units',
  ],
  'src/git': [
    'pool diff user-state replay user-commits',
    'commits log refs push repo patterns export-tree',
    'git',
    'temporary-objects',
  ],
};

const MOST_FILES = 18;

/** Throws for a folder with too many files, and for a file or sub-folder that its list leaves out. */
function checkLayout(folder) {
  const entries = readdirSync(folder, { withFileTypes: true });
  const subfolders = entries.filter((entry) => entry.isDirectory());
  if (entries.length - subfolders.length > MOST_FILES)
    throw new Error(`${folder} has more than ${MOST_FILES} files. Group them into sub-folders.`);
  const listed = layers[folder]?.flatMap((row) => row.split(' ')) ?? [];
  const unlisted = entries.filter(({ name }) => !listed.includes(name.replace(/\.ts$/, '')));
  if (subfolders.length > 0 && unlisted.length > 0)
    throw new Error(`Add ${unlisted[0].name} to the list for ${folder} in .dependency-cruiser.cjs.`);
  for (const { name } of subfolders) checkLayout(`${folder}/${name}`);
}
checkLayout('src');

const direction = Object.entries(layers).flatMap(([folder, rows]) =>
  rows.flatMap((row, depth) =>
    row.split(' ').flatMap((name) => {
      const banned = rows
        .slice(0, depth + 1)
        .flatMap((above) => above.split(' '))
        .filter((other) => other !== name);
      if (banned.length === 0) return [];
      const pattern = (names) => ({ path: `^${folder}/(${names.join('|')})(/|\\.ts$)` });
      return [
        { name: `${folder}/${name}-imports-down`, severity: 'error', from: pattern([name]), to: pattern(banned) },
      ];
    }),
  ),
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
