// pawl in a real terminal.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { makeRepo } from '../helpers/git.js';
import { needs } from '../helpers/needs.js';
import { PAWL, until } from '../helpers/pawl.js';
import { commandAgent, inspect, SUMS } from '../helpers/scenario.js';

function terminal(context, cwd, command) {
  needs(context, 'tmux');
  const socket = join(tempFolder(), 's');
  const tmux = (...args) =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...args], { encoding: 'utf8' });
  tmux(
    'new-session',
    '-d',
    '-x',
    '110',
    '-y',
    '70',
    '-c',
    cwd,
    `pawl() { '${process.execPath}' '${PAWL}' "$@"; }; ${command}; echo "exit $?"; sleep 600`,
  );
  context.onTestFinished(() => void tmux('kill-server'));
  const screen = (...flags) => tmux('capture-pane', '-p', '-J', ...flags);
  const see = (pattern) => until(() => pattern.test(screen())).catch(() => expect(screen()).toMatch(pattern));
  return { screen, see, answer: (pattern, ...keys) => see(pattern).then(() => tmux('send-keys', ...keys)) };
}

test('init asks for what is missing, and run shows a live board without colour under NO_COLOR', async (context) => {
  const repo = makeRepo(SUMS);
  const agent = commandAgent(
    `{ entrant: async ({ add }) => { while (!fs.existsSync(folder + '/go')) await sleep(50); add('a.txt', -30); } }`,
  );
  const flags = `--goal 'Smaller sum' --agent '${agent.spec}' --set workflow=lean number_of_agents=1 check_benchmark=false`;
  const { screen, see, answer } = terminal(
    context,
    repo,
    `pawl init ${flags} && clear && NO_COLOR=1 pawl run --rounds 1`,
  );
  await answer(/Which command prints the score/, 'sh bench.sh', 'Enter');
  await answer(/Which way is better/, 'Enter');
  await answer(/command that compares outputs/, 'Down', 'Enter');
  await answer(/Benchmark +sh bench\.sh.*Go ahead/s, 'y');
  await answer(/Which rules/, 'Space', 'Enter');
  await answer(/A rule of your own/, 'No new files', 'Enter');

  await see(/Round 1 of at most 50: editing.*planner_a editing.*Best 300.*Cost .* left/s);
  expect(screen('-e')).not.toContain('\x1b[');
  writeFiles(agent.folder, { go: '' });
  await see(/Round 1: 300 → 270.*Gain +30.*exit 0/s);
  expect(screen()).not.toContain('Ctrl-C stops');
  expect(read(inspect(repo).root, 'config/harness.md')).toMatch(/^(?!.*## H001).*## H002.*No new files/s);
});
