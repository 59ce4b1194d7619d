import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addIdea } from '../../../src/repo/config/ideas.js';
import { findTopic } from '../../../src/repo/state/topic.js';
import { read, writeFiles } from '../../helpers/files.js';
import { git } from '../../helpers/git.js';
import { pawl } from '../../helpers/pawl.js';
import { BRANCH, scenario } from '../../helpers/scenario.js';

const NO_BREAKER = { circuit_breaker_threshold: 99 };

/** `play` runs rounds in which `edit` is the editing role. `jobs` lists each round's jobs, by seat. */
async function search(workflow, settings, files = {}) {
  const s = await scenario({ files, settings: { workflow, number_of_agents: 1, audit_above: null, ...settings } });
  const role = workflow === 'lean' ? 'entrant' : 'executor';
  const edits = () =>
    s.calls(role).sort((a, b) => a.context.round - b.context.round || a.context.entrant - b.context.entrant);
  return {
    ...s,
    edits,
    play: (rounds, edit, more = {}) => s.run({ [role]: edit, ...more }, { rounds }),
    jobs: () => edits().map(({ context }) => context.job),
    rolesIn: (round) => s.calls().flatMap(({ role, context }) => (context.round === round ? role : [])),
    file: (path) => git(s.repo, 'show', `${BRANCH}:${path}`),
  };
}

describe.each(['full', 'lean'])('in the %s workflow', (workflow) => {
  test('a repair starts from the broken attempt, with its failure, and skips planning and review', async () => {
    const s = await search(workflow);
    let found;
    await s.play(2, ({ job, cwd, write }) => {
      if (job === 'new') return void [write('a.txt', 10), write('b.txt', 0)];
      found = [read(cwd, 'a.txt'), git(cwd, 'diff', 'HEAD', '--name-only'), existsSync(join(cwd, '.git/MERGE_HEAD'))];
      write('b.txt', 1);
    });
    expect(found).toEqual(['10\n', 'a.txt\nb.txt', false]);
    expect(s.rolesIn(2)).toHaveLength(1);
    const { context, prompt } = s.edits()[1];
    expect(context).toMatchObject({
      job: 'repair',
      parent: 'round_1_planner_a',
      plan: { hypothesis: 'Idea 1.1', steps: [{ change: 'Lower it.' }] },
      failure: expect.stringContaining('b is too small'),
    });
    expect(prompt).toMatch(/attempt that you start from.*b is too small/s);
    expect(s.history(2).winner).toMatchObject({ job: 'repair', parent: 'round_1_planner_a', score: 111 });
    expect((await pawl(['log'], { cwd: s.repo })).stdout).toContain('(repair of round_1_planner_a)');
    expect((await pawl(['show', '2'], { cwd: s.repo })).stdout).toMatch(/Parent +round_1_planner_a.*\+10\n.*\+1$/ms);
    await pawl(['report'], { cwd: s.repo });
    expect(read(s.root, 'tracking/report.html')).toMatch(/class="parent" d="M[\d. ]+L/);
  });

  test('a line is repaired twice at most, and then a restart asks for a different method', async () => {
    const s = await search(workflow, NO_BREAKER);
    const found = [];
    await s.play(4, ({ job, cwd, write }) => {
      found.push(Number(read(cwd, 'a.txt')));
      write('a.txt', job === 'restart' ? 50 : 0);
    });
    expect(s.jobs()).toEqual(['new', 'repair', 'repair', 'restart']);
    expect(found).toEqual([100, 0, 0, 100]);
    const full = ['researcher', 'planner', 'architect', 'critic', 'executor'];
    expect(s.rolesIn(4)).toEqual(workflow === 'full' ? full : ['entrant']);
    const { prompt, context } = s.calls(workflow === 'full' ? 'planner' : 'entrant').at(-1);
    expect(prompt).toContain('Use a different method');
    expect(context).toMatchObject({ job: 'restart', parent: null });
    expect(s.history(4).winner).toMatchObject({ job: 'restart', score: 250 });
  });

  test('a gain that conflicted is combined, from the incumbent with the merge begun', async () => {
    const s = await search(workflow, { number_of_agents: 2 });
    let found;
    await s.play(2, ({ round, entrant, job, cwd, write }) => {
      if (round === 1 && entrant === 1) write('a.txt', 50);
      if (round === 1 && entrant === 2) void [write('a.txt', 90), write('b.txt', 80)];
      if (job !== 'combine') return;
      found = {
        status: git(cwd, 'status', '--porcelain'),
        text: read(cwd, 'a.txt'),
        head: git(cwd, 'show', 'HEAD:a.txt'),
      };
      write('a.txt', 40);
    });
    expect(s.jobs()).toEqual(['new', 'new', 'new', 'combine']);
    expect(found).toEqual({ status: 'UU a.txt\nM  b.txt', text: expect.stringMatching(/<{7}.*50.*90/s), head: '50' });
    expect(s.edits()[3].prompt).toContain('these files conflict: a.txt');
    expect([s.file('a.txt'), s.file('b.txt')]).toEqual(['40', '80']);
  });

  test('an unfinished line goes on for three rounds, and while it improves the circuit breaker waits', async () => {
    const s = await search(workflow, { circuit_breaker_threshold: 2 });
    const summary = await s.play(9, ({ round, add }) => {
      add('a.txt', round === 1 ? 50 : round < 5 ? -10 : 1);
      return { unfinished: true, notes: `Step ${round} is done.` };
    });
    expect(s.jobs()).toEqual(['new', 'continue', 'continue', 'continue', 'restart']);
    expect([1, 2, 3, 4, 5].map((round) => s.history(round).losers[0].score)).toEqual([350, 340, 330, 320, 301]);
    expect(s.edits()[2].prompt).toMatch(/Its author's notes:\s+```\nStep 2 is done/);
    expect(summary).toMatchObject({ status: 'circuit_breaker', iterations: 5, best_score: 300 });
  });
});

test('conflict markers are never merged, and a line is combined once', async () => {
  const s = await search('lean', { number_of_agents: 2, ...NO_BREAKER }, { 'notes.md': 'Old\n' });
  await s.play(3, ({ round, entrant, write, add }) => {
    if (round === 1) void [write('notes.md', `By ${entrant}`), add(entrant === 1 ? 'a.txt' : 'b.txt', -20 + entrant)];
  });
  expect(s.jobs().slice(2)).toEqual(['new', 'combine', 'new', 'new']);
  expect(s.history(2).losers[1].failure_analysis.why).toBe('It left conflict markers in notes.md.');
  expect(s.merges()).toHaveLength(1);
});

test('the markers that a first try left are not merged either', async () => {
  const s = await search('lean', { number_of_agents: 2 }, { 'notes.md': 'Old\n' });
  await s.play(2, ({ round, entrant, job, cwd, write, add }) => {
    if (round === 1) void [write('notes.md', `By ${entrant}`), add(entrant === 1 ? 'a.txt' : 'b.txt', -20 + entrant)];
    if (job !== 'combine') return;
    if (read(cwd, 'b.txt') === '82\n') return { ...write('b.txt', 70), error: { kind: 'other', message: 'Down.' } };
    void [write('notes.md', 'Both'), write('b.txt', 200)];
  });
  expect(s.verdicts(2)).toEqual(['no_change', 'regression']);
});

test('a follow-up starts from a file that breaks its own attributes, with a damaged plan, and without hidden files', async () => {
  const files = { 'w.c': 'a\r\nb\r\n', 'unseen.txt': 'Secret\n' };
  const s = await search('full', { hidden_files: ['unseen.txt'] }, files);
  writeFiles(s.repo, { '.git/info/attributes': '*.c text\n' });
  await s.play(1, ({ write, add }) => ({ ...write('w.c', 'a\r\nc\r'), ...add('a.txt', 1), unfinished: true }));
  writeFiles(s.root, { 'state/plan_archive/round_1/plan_planner_a.json': '{' });
  let found;
  await s.play(1, ({ cwd, add }) => {
    found = [read(cwd, 'w.c').replaceAll('\r', ''), existsSync(join(cwd, 'unseen.txt'))];
    add('a.txt', -2);
  });
  expect(found).toEqual(['a\nc\n', false]);
  expect(s.history(2).winner).toMatchObject({ hypothesis: 'Idea 1.1', score: 299 });
});

test('a follow-up has the gains that were kept meanwhile, which do not count as its own progress', async () => {
  const s = await search('lean', { number_of_agents: 2 });
  const summary = await s.play(2, ({ round, entrant, add }) => {
    if (round === 1) add(entrant === 1 ? 'a.txt' : 'b.txt', entrant === 1 ? -50 : 10);
    return { unfinished: entrant === 2 };
  });
  expect(s.history(2).losers[1]).toMatchObject({ job: 'continue', score: 260 });
  expect(summary.circuit_breaker_count).toBe(1);
});

test('a kept change that is unfinished is continued too, unless the user has dropped it', async () => {
  const s = await search('lean');
  await s.play(2, ({ add }) => ({ ...add('a.txt', -10), unfinished: true }));
  expect(s.history(2).winner).toMatchObject({ job: 'continue', score: 280 });
  git(s.repo, 'branch', '-f', BRANCH, `${BRANCH}^`);
  await s.play(1, () => {});
  expect([s.jobs()[2], s.file('a.txt')]).toEqual(['new', '90']);
});

test("the auditor sees the parent's part too, and a cheat has no follow-up", async () => {
  const s = await search('lean', { audit_above: 0, ...NO_BREAKER });
  const auditor = ({ diff }) => (diff.includes('shortcut') ? { verdict: 'cheats' } : {});
  await s.play(
    4,
    ({ round, write }) => {
      if (round === 1) void [write('trick.txt', 'shortcut'), write('a.txt', 0)];
      if (round === 2) write('a.txt', 1);
      if (round === 3) write('bench.sh', 'echo 1');
      return { unfinished: true };
    },
    { auditor },
  );
  expect([1, 2, 3].flatMap(s.verdicts)).toEqual(['guard_failed', 'audit_failed', 'sealed_file_violation']);
  expect(s.jobs()).toEqual(['new', 'repair', 'restart', 'restart']);
});

test('with several seats the first tries something new, and with one the idea of the user comes first', async () => {
  const s = await search('lean', { number_of_agents: 3, ...NO_BREAKER });
  const breaks = ({ write }) => write('a.txt', 0);
  await s.play(3, breaks);
  expect(s.jobs().slice(3)).toEqual(['new', 'repair', 'repair', 'new', 'repair', 'restart']);
  s.set({ number_of_agents: 1 });
  await addIdea(await findTopic({ repo: s.repo }), 'Mine');
  await s.play(1, breaks);
  expect(s.edits().at(-1).context).toMatchObject({ job: 'new', user_ideas: ['Mine'] });
});

test('there are no follow-ups with follow_ups off, or of work on a commit that the user dropped', async () => {
  const s = await search('lean', { follow_ups: false, ...NO_BREAKER });
  await s.play(3, ({ round, write, add }) => (round === 1 ? add('b.txt', -1) : write('a.txt', 0)));
  s.set({ follow_ups: true });
  git(s.repo, 'branch', '-f', BRANCH, 'trunk');
  await s.play(1, () => {});
  expect(s.jobs()).toEqual(['new', 'new', 'new', 'restart']);
});
