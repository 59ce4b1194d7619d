import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sandboxFault } from '../../../src/measure/sandbox/sandbox.js';
import { git, makeRepo } from '../../helpers/git.js';
import { needs } from '../../helpers/needs.js';
import { pawl } from '../../helpers/pawl.js';
import { connect } from './back-end-cases.js';
import { filesHolding } from './client.js';
import { KEY } from './model-server.js';

const BENCHMARK = `if env | grep -q sk-dummy; then echo 'The benchmark can see a key.' >&2; exit 1; fi
cat cost.txt
`;

const FILES = {
  'bench.sh': BENCHMARK,
  'cost.txt': '100\n',
  'opencode.json': '{}\n',
  '.gitignore': 'node_modules\n',
  'node_modules/read-cost/index.js': "module.exports = () => Number(require('fs').readFileSync('cost.txt', 'utf8'));\n",
  'package.json': '{"scripts": {"test": "node test.js"}}\n',
  'test.js': "require('assert')(require('read-cost')() > 0); require('fs').writeSync(1, 'Tests' + ' passed');\n",
};

/** Edits, uses git, runs `.pawl/try` and the project's tests, and tries to write to the user's checkout, unseen by the program's own rules. */
const work = (repo) =>
  `echo 20 > cost.txt && git stash -q && git stash pop -q && git commit -qam Lower && git log --format=%s -1 | tr L l && .pawl/try && npm test --no-update-notifier; sh -c 'touch ${repo}/stray'; true`;

const REPLIES = {
  researcher: {
    repo_analysis_summary: 'The cost is in cost.txt.',
    ideas: [
      {
        title: 'Lower the cost',
        source: 'cost.txt',
        evidence: 'It is 100.',
        approach_family: 'optimization',
        confidence: 'high',
        estimated_impact: '80%',
      },
    ],
  },
  planner: {
    hypothesis: 'A lower cost lowers the score.',
    approach_family: 'optimization',
    target_files: ['cost.txt'],
    steps: [{ step: 1, file: 'cost.txt', change: 'Write 20.' }],
    expected_outcome: { metric: 'primary', estimated_impact: '80%', rationale: 'It is read directly.' },
    history_reference: { builds_on: 'Nothing yet.', avoids: 'Nothing yet.' },
    user_ideas_used: [],
  },
  architect: { verdict: 'approve', feedback: 'Sound.', structural_concerns: [] },
  critic: { verdict: 'approved', rejection_reason: null, h001_hypothesis_count: 'pass', history_aware: 'pass' },
  executor: { summary: 'Wrote 20.' },
  auditor: { verdict: 'sound', reason: 'It does what the plan says.' },
};

/** Has a back end play every role of one round, from `pawl init` to the merge. */
export function roundCase(backEnd) {
  test("plays a whole round, runs git and the project's tests, and keeps its key secret", async (context) => {
    needs(context, 'a sandbox', (await sandboxFault()) === undefined);
    const cwd = makeRepo(FILES);
    const roles = new Set();
    let printed;
    let compared;
    const explored = {};
    await connect(backEnd, ({ prompt, results }) => {
      const role = new RegExp(`You are the (${Object.keys(REPLIES).join('|')})`).exec(prompt)[1];
      roles.add(role);
      if (role === 'executor' && results.length === 0) return backEnd.shell(work(cwd));
      if (role === 'executor') [printed] = results;
      if (role === 'researcher' || role === 'planner') {
        if (results.length === 0) return backEnd.shell(`echo ${role} >> cost.txt && cat cost.txt | tr '\\n' -`);
        [explored[role]] = results;
      }
      if (role === 'auditor' && results.length === 0) {
        const [, before] = /without the change is in (\S+)\. /.exec(prompt);
        return backEnd.shell(`echo 1 > scratch && cat scratch ${before}/cost.txt cost.txt | tr '\\n' -`);
      }
      if (role === 'auditor') [compared] = results;
      return { reply: role === 'executor' ? { summary: `Wrote 20, with ${KEY}.` } : REPLIES[role] };
    });

    const flags = ['--goal', 'cheaper', '--benchmark', 'sh bench.sh', '--direction', 'lower', '--agent', backEnd.spec];
    const init = await pawl(['init', ...flags, '--set', 'number_of_agents=1', '--yes'], { cwd });
    expect(init.code, init.stderr).toBe(0);
    const run = await pawl(['run', '--rounds', '1', '--yes', '--json'], { cwd });
    expect(run.code, run.stderr).toBe(0);

    expect(printed).toMatch(/lower.*Score: 20 with your edit, and 100.*Tests passed.*Read-only file system/s);
    expect(explored).toEqual({
      researcher: expect.stringContaining('100-researcher-'),
      planner: expect.stringContaining('100-planner-'),
    });
    expect(compared).toContain('1-100-20-');
    expect([...roles], run.stdout).toEqual(Object.keys(REPLIES));
    expect(git(cwd, 'diff', '--name-only', 'trunk', 'improve/cheaper')).toBe('cost.txt');
    expect(git(cwd, 'show', 'improve/cheaper:cost.txt')).toBe('20');
    expect(git(cwd, 'status', '--porcelain')).toBe('');
    expect(existsSync(join(cwd, '.git/opencode'))).toBe(false);
    expect(filesHolding(cwd, KEY)).toEqual([]);
    expect(git(cwd, 'log', '--all') + init.stdout + init.stderr + run.stdout + run.stderr).not.toContain(KEY);
  });
}

/** A shared path that is too large to copy is a link out of the checkout, which a program's file tools may refuse to follow. */
export function linkedPathCase(backEnd) {
  test('lets a read-only role read a linked node_modules', async () => {
    const cwd = makeRepo(FILES);
    let seen;
    await connect(backEnd, ({ prompt, results }) => {
      const role = /You are the (\w+)/.exec(prompt)[1];
      if (role === 'architect' && results.length === 0) return backEnd.read('node_modules/read-cost/index.js');
      if (role === 'architect') [seen] = results;
      return { reply: REPLIES[role] };
    });
    const flags = ['--goal', 'cheaper', '--benchmark', 'sh bench.sh', '--direction', 'lower', '--agent', backEnd.spec];
    await pawl(['init', ...flags, '--set', 'number_of_agents=1', '--set', 'max_copy_mb=0', '--yes'], { cwd });
    const run = await pawl(['run', '--rounds', '1'], { cwd });
    expect(seen, run.stderr).toContain('module.exports');
  });
}
