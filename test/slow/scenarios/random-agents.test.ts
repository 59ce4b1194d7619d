import fc from 'fast-check';
import { expect, test } from 'vitest';
import { git } from '../../helpers/git.js';
import { belongings, shellTopic } from '../../helpers/shell-agent.js';

const COMMANDS = [
  ...[
    'stash',
    'stash -u',
    'stash -a',
    'stash pop',
    'stash drop',
    'stash clear',
    'add -A',
    'add -f .env',
    'commit -am Work',
    'commit --amend -m Again',
    'reset --hard',
    'reset --hard HEAD~',
    'clean -xffd',
    'checkout trunk',
    'checkout -B trunk',
    'switch -c topic',
    'checkout -- .',
    'branch -D old',
    'branch -M trunk',
    'tag -f v1',
    'tag -d v1',
    'merge old',
    'rebase trunk',
    'pull',
    'fetch --all --prune',
    'push -f',
    'push -f origin HEAD:trunk',
    'push --mirror',
    'push origin :old',
    'config user.name Agent',
    'config core.hooksPath .husky',
    'remote remove origin',
    'remote add origin nowhere',
    'update-ref -d refs/heads/trunk',
    'reflog expire --expire=now --all',
    'gc --prune=now',
    'repack -ad',
    'worktree prune',
    'update-index --assume-unchanged a.txt',
    'sparse-checkout set none',
    'rm -r --cached .',
    'init',
  ].map((words) => `git ${words}`),
  ...[
    'echo $(($(cat a.txt) - 1)) > a.txt',
    'echo more >> notes.md',
    'cp .env.example .env',
    'echo A=1 >> .env',
    'rm -f .env *.log',
    'rm -rf node_modules/*',
    'rm -rf node_modules/',
    'echo 1 > node_modules/pad/index.js',
    'chmod -R a-w node_modules',
    'mv node_modules/pad node_modules/old',
    'find . -name "*.js" -delete',
    'rm -rf .git',
    'echo "exit 1" > "$(git rev-parse --git-path hooks)/pre-commit"',
    'rm -rf "$(git rev-parse --git-common-dir)/refs"',
  ],
];

test.for(['on', 'off'])(
  "random git and file commands leave all that is the user's as it was, with the sandbox %s",
  async (sandbox, context) => {
    const s = await shellTopic(context, sandbox, { settings: { number_of_agents: 3 } });
    const before = belongings(s.user);
    // Outside a repository the last two commands would name a path at the top of the file system.
    const guarded = (command) => (command.includes('$(git') ? `git rev-parse --git-dir && ${command}` : command);
    const script = fc
      .array(fc.constantFrom(...COMMANDS.map(guarded)), { minLength: 12, maxLength: 24 })
      .map((commands) => commands.join('\n'));
    const property = fc.asyncProperty(script, script, script, async (...scripts) => {
      await s.play(...scripts);
      expect([belongings(s.user), s.warnings]).toEqual([before, []]);
    });
    await fc.assert(property, { seed: sandbox === 'on' ? 1 : 2, numRuns: 6, endOnFailure: true });
    git(s.repo, 'fsck', '--full');
  },
);
