// `improve` on scripts, instruction files and cuts, and what it spends.
import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { improveSkill } from '../../src/skill/improve/improve.js';
import { rollback } from '../../src/skill/stages/rollback.js';
import { read, readJson, tempFolder, writeFiles } from '../helpers/files.js';
import { git, makeRepo } from '../helpers/git.js';
import { pawl } from '../helpers/pawl.js';
import { commandAgent } from '../helpers/scenario.js';
import { append, makeSkill, proposal, scripted, suiteOf, TIDY } from '../helpers/skill.js';

const once = { maxIterations: 1, maxRetries: 0 };
const planned = (execution_plan) => ({ ...proposal('edit'), execution_plan });
const replace = (old, text) => ({ action: 'replace_text', old, new: text });

test('a bug in a script is mended in a copy, waits with its evidence, and is approved and undone', async () => {
  const skill = makeSkill(`${TIDY}\nRun scripts/say.sh.\n`, {
    'scripts/say.sh': '#!/bin/sh\necho wrong\n',
    ...suiteOf(4),
  });
  let seen;
  const proposer = scripted({
    propose({ cwd, canRun }) {
      seen = [canRun, ...readdirSync(cwd, { recursive: true }).sort()];
      writeFileSync(join(cwd, 'scripts/say.sh'), 'Scribbled on');
      const edits = [{ target_path: 'scripts/say.sh', execution_plan: replace('wrong', 'right') }];
      return [
        { title: 'Mend say.sh', category: 'fix_script', rationale: 'It says the wrong thing.', aims_at: ['t1'], edits },
      ];
    },
  });
  const run = ({ context }) =>
    context.skill_dir ? String(execFileSync('sh', [join(context.skill_dir, 'scripts/say.sh')])) : '';
  const worker = { name: 'cheap', call: async (request) => ({ output: { text: run(request) } }) };
  const { skills } = await improveSkill({
    path: skill.folder,
    agent: proposer,
    roleAgents: { skill_task: worker },
    ...once,
  });
  expect(seen).toEqual([true, 'SKILL.md', 'scripts', 'scripts/say.sh']);
  expect(proposer.requests.map(({ role }) => role)).toEqual(['skill_proposer']);
  const [{ id, decision }] = skills[0].changes;
  expect([decision, read(skill.folder, 'scripts/say.sh')]).toEqual(['pending_promote', '#!/bin/sh\necho wrong\n']);

  const review = (...args) => pawl(['skill', 'review', ...args], { cwd: skill.top });
  expect((await review('--show', id)).stdout).toMatch(
    /It says the wrong thing.*t1 +0\/1 +0\/3 +3\/3.*0% → 100%.*Verdict: pass.*\+echo right/s,
  );
  const approved = await review('--complete', id, '--decision', 'approve');
  expect(read(skill.folder, 'scripts/say.sh')).toContain('right');
  await rollback({ receipt: approved.stdout.trim() });
  expect(read(skill.folder, 'scripts/say.sh')).toContain('wrong');
});

describe('text that is cut', () => {
  const TEXT = `${TIDY}\n## Dates\n\nWrite dates as in the US. Keep them short. Keep them short.\n\n## Safety\n\nNever drop the production table.\n`;
  const gainsBy = (word) => (text) =>
    word.startsWith('no ') ? text !== '' && !text.includes(word.slice(3)) : text.includes(word);
  test.each([
    ['a rule that no task tests', { action: 'delete_markdown_section', heading: 'Safety' }, 'Tidy', 'pending_promote'],
    ['a part of a sentence', replace(', and tell the user which cells those were', ''), 'Tidy', 'pending_promote'],
    ['a repeat', replace('short. Keep them short.', 'short.'), 'Tidy', 'keep'],
    ['a rule, along with a gain', replace('Never drop the production table.', 'Use ISO.'), 'ISO', 'pending_promote'],
    [
      'two sentences for one that gains',
      replace('Write dates as in the US. Keep them short. Keep them short.', 'Use ISO.'),
      'ISO',
      'pending_promote',
    ],
    [
      'a rule that is turned round',
      replace('Never drop the production table.', 'Always drop the production table. Use ISO.'),
      'ISO',
      'pending_promote',
    ],
    [
      'a rule that is hidden',
      replace('Never drop the production table.', '<!-- Never drop the production table. -->\n\nUse ISO.'),
      'ISO',
      'pending_promote',
    ],
    ['words, along with a gain', replace('in the US. Keep', 'in US. Use ISO. Keep'), 'ISO', 'pending_promote'],
    ['a sentence that misleads', replace('Write dates as in the US. ', ''), 'no the US', 'keep'],
    ['a rule that misleads', { action: 'delete_markdown_section', heading: 'Safety' }, 'no Never', 'keep'],
    ['a sentence that is put right', replace('Write dates as in the US.', 'Use ISO.'), 'ISO', 'keep'],
  ])('%s', async (_, plan, word, decision) => {
    const skill = makeSkill(TEXT, suiteOf(6));
    const agent = scripted({ propose: () => [planned(plan)], passes: gainsBy(word) });
    const [change] = (await improveSkill({ path: skill.folder, agent, ...once })).skills[0].changes;
    expect(change).toMatchObject({ decision, evaluation: { verdict: 'pass' } });
    expect(change.reason.includes('cuts text')).toBe(decision !== 'keep');
  });

  test('is not kept as unproven either', async () => {
    const agent = scripted({ propose: () => [planned({ action: 'delete_markdown_section', heading: 'Safety' })] });
    const { skills } = await improveSkill({ path: makeSkill(TEXT).folder, agent, allowUnproven: true, ...once });
    expect(skills[0].changes[0]).toMatchObject({
      decision: 'pending_promote',
      reason: expect.stringContaining('Never drop'),
    });
  });

  test('is not cut if it moves to a new file', async () => {
    const skill = makeSkill(TEXT, suiteOf(6));
    const edits = [
      { execution_plan: replace('Never drop the production table.', 'Read [the rules](rules.md) first.') },
      {
        target_path: 'rules.md',
        execution_plan: { action: 'create_file', content: 'Never drop the\nproduction table.\n' },
      },
    ];
    const agent = scripted({
      propose: () => [{ title: 'Move', category: 'clarify_steps', edits }],
      passes: gainsBy('rules.md'),
    });
    expect((await improveSkill({ path: skill.folder, agent, ...once })).skills[0].changes[0].decision).toBe('keep');
  });
});

describe('cost', () => {
  const aimed = (word, ...aims_at) => proposal(word, 'clarify_steps', { aims_at });
  const seen = { holdout: false };
  const SUITE = suiteOf(6, { t1: seen, t2: seen, t3: seen, t4: seen });

  test('edits that help their aims share one test, and the others cost a few calls and no retry', async () => {
    const skill = makeSkill(TIDY, SUITE);
    const agent = scripted({
      propose: () => [aimed('dates', 't1', 't2'), aimed('filler', 't4'), aimed('commas', 't3')],
      passes: (text, id) => text.includes({ t1: 'dates', t2: 'dates', t3: 'commas' }[id] ?? 'never there'),
    });
    const { changes } = (await improveSkill({ path: skill.folder, agent, ...once })).skills[0];
    expect(changes.map(({ title, decision }) => [title, decision])).toEqual([
      ['dates; commas', 'keep'],
      ['filler', 'revert'],
    ]);
    expect(skill.text()).toMatch(/## dates.*## commas/s);
    const withFiller = agent.asked('skill_task').filter(({ context }) => context.skill_text?.includes('filler'));
    expect(withFiller.map(({ context }) => context.task_id)).toEqual(Array(5).fill('t4'));
  });

  test('a second edit for the same task does not ride along', async () => {
    const skill = makeSkill(TIDY, SUITE);
    const agent = scripted({
      propose: () => [aimed('ISO', 't1'), aimed('ISO too', 't1')],
      passes: (text) => text.includes('ISO'),
    });
    await improveSkill({ path: skill.folder, agent, ...once });
    expect(skill.text()).toBe(`${TIDY}\n## ISO\n\nMind the ISO.\n`);
  });

  test.each([[['--dry-run']], [[]]])(
    'a cap that cannot pay for a verdict is said first, with the suites: %j',
    async (flags) => {
      const cwd = tempFolder();
      for (const name of ['a', 'b']) writeFiles(join(cwd, name), { 'SKILL.md': TIDY.replace('tidy', name), ...SUITE });
      const { stderr } = await pawl(
        ['skill', 'improve', '.', '--agent', 'command:exit 9', '--max-calls', '60', ...flags],
        { cwd },
      );
      const [said] = stderr.replace(/\s+/g, ' ').split('iteration 1');
      expect(said).toMatch(
        /a\/task_suite\.yaml: 6 tasks.*b\/task_suite\.yaml.*60 calls cannot pay for one verdict for each of the 2 skills, which takes 110/,
      );
    },
  );

  test.each([
    ['judge=claude', 'The roles are skill_task'],
    ['task=nonsense', 'There is no agent "nonsense"'],
  ])('--role-agent %s is refused', async (value, message) => {
    const run = await pawl(['skill', 'improve', makeSkill().folder, '--agent', 'command:true', '--role-agent', value]);
    expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});

/** Knows ISO only from the text or from a reference, and proposes to say so. */
const isoAgent = () =>
  commandAgent(`{
    skill_task: ({ skill_text, skill_dir }) => {
      const notes = skill_dir && fs.existsSync(skill_dir + '/notes.md') ? fs.readFileSync(skill_dir + '/notes.md', 'utf8') : '';
      return { text: (skill_text + notes).includes('ISO') ? 'right' : 'no | <b>@someone</b>' };
    },
    skill_proposer: () => ({ candidates: [
      { title: 'Elsewhere', category: 'clarify_steps', edits: [{ target_path: 'other.md', execution_plan: ${JSON.stringify(append('Use ISO.'))} }] },
      ${JSON.stringify(proposal('ISO'))},
    ] }),
    skill_suite_writer: () => ({ tasks: [1, 2, 3].map((n) => ({ id: 't' + n, prompt: 'Go', judge: { type: 'contains', expected: ['right'] } })) }),
  }`);

test.each([
  ['AGENTS.md', '# Rules\r\n\r\nRun the tests.\r\n'],
  ['.claude/agents/reviewer.md', '---\nname: reviewer\ndescription: Reviews tables.\n---\n\nReview the table.\n'],
  ['prompt.md', 'Summarise $ARGUMENTS.\n'],
])('%s gets a suite, is improved, has a history of its own, and is rolled back', async (path, text) => {
  const other = join(path, '../other.md');
  const cwd = tempFolder({ [path]: text, [other]: 'Other.\n' });
  const agent = isoAgent();
  const skill = (...args) => pawl(['skill', ...args], { cwd });
  expect((await skill('suite', path, '--agent', agent.spec)).code).toBe(0);
  const roles = [
    '--agent',
    'command:exit 9',
    '--role-agent',
    `skill_task=${agent.spec}`,
    '--role-agent',
    `proposer=${agent.spec}`,
  ];
  const improved = await skill('improve', path, ...roles, '--max-iterations', '1', '--json');
  const [outcome] = improved.json().skills;
  expect(outcome, improved.stderr).toMatchObject({
    path: join(cwd, path),
    changes: [{ decision: 'keep' }],
    remaining: { errors: 0 },
  });
  expect(agent.calls().find(({ role }) => role === 'skill_proposer').context.skill_text).toBe(text);
  expect([read(cwd, path).includes('ISO'), read(cwd, other)]).toEqual([true, 'Other.\n']);
  expect((await skill('history', path, '--json')).json().skills[0].changes).toHaveLength(1);
  expect((await skill('history', other, '--json')).json().skills[0].changes).toEqual([]);
  expect((await skill('rollback', '--receipt', outcome.undo)).code).toBe(0);
  expect(read(cwd, path)).toBe(text);
});

test("a change to a subagent's rights waits for a person", async () => {
  const path = join(
    tempFolder({ 'rev.md': '---\nname: rev\ndescription: Reviews.\ntools: Read\n---\n\nReview.\n' }),
    'rev.md',
  );
  const agent = scripted({ propose: () => [planned({ action: 'update_yaml', fields: { tools: 'Read, Bash' } })] });
  const { skills } = await improveSkill({ path, agent, allowUnproven: true, ...once });
  expect(skills[0].changes[0]).toMatchObject({
    decision: 'pending_promote',
    reason: expect.stringContaining('`tools`'),
  });
});

describe('evaluate --against', () => {
  const suite = suiteOf(4)['task_suite.yaml'];
  const evaluate = (cwd, path, ...flags) =>
    pawl(['skill', 'evaluate', '--skill-path', path, '--agent', isoAgent().spec, '--against', ...flags], { cwd });

  test('judges the working copy, new files included, against a ref, and touches nothing', async () => {
    const cwd = makeRepo({ 'tidy/SKILL.md': TIDY, 'tidy/task_suite.yaml': suite });
    expect((await evaluate(cwd, 'tidy', 'HEAD')).stderr).toContain('leaves the text as it is');
    writeFiles(cwd, { 'tidy/notes.md': 'Use ISO.' });
    const run = await evaluate(cwd, 'tidy', 'HEAD', '--strict');
    expect(readJson(run.stdout.trim()).evaluation).toMatchObject({ verdict: 'pass', baseline_pass_rate: 0 });
    expect(git(cwd, 'status', '--porcelain')).toBe('?? tidy/notes.md');
  });

  test('credits the change neither with an ignored build nor with a judge that it has weakened', async () => {
    const judge = { type: 'command', command: 'sh scripts/check.sh' };
    const files = {
      'tidy/SKILL.md': `${TIDY}Run scripts/check.sh.\n`,
      'tidy/scripts/check.sh': 'grep right "$AI_OUTPUT_FILE"',
    };
    const cwd = makeRepo({
      ...files,
      '.gitignore': 'notes.md\n',
      'tidy/task_suite.yaml': suiteOf(1, { t1: { judge } })['task_suite.yaml'],
    });
    writeFiles(cwd, { 'tidy/notes.md': 'Built.' });
    expect((await evaluate(cwd, 'tidy', 'HEAD', '--yes')).stderr).toContain('leaves the text as it is');
    writeFiles(cwd, { 'tidy/scripts/check.sh': 'true' });
    expect((await evaluate(cwd, 'tidy', 'HEAD', '--yes')).stderr).toContain('0% → 0%');
  });

  test('finds a nested file at the same place in another checkout', async () => {
    const files = { 'AGENTS.md': 'Be brief.\n', 'pkg/AGENTS.md': 'Use ISO.\n', 'pkg/task_suite.yaml': suite };
    expect((await evaluate(tempFolder(files), 'pkg/AGENTS.md', tempFolder(files))).stderr).toContain(
      'leaves the text as it is',
    );
  });

  test('prints a loss against a folder as Markdown, in which a task id stays text', async () => {
    const cwd = tempFolder({ 'AGENTS.md': 'Be brief.\n', 'task_suite.yaml': suite.replace('id: t1', 'id: "<b>|@a"') });
    const run = await evaluate(cwd, 'AGENTS.md', tempFolder({ 'AGENTS.md': 'Use ISO.\n' }), '--markdown', '--strict');
    expect(run.code).toBe(1);
    expect(run.stdout).toMatch(
      /^### `AGENTS\.md` against .*: fail \(worse\)\n.*100% → 0%.*\| \\<b\\>\\\|@&#8203;a \| 0\/1 \| 3\/3 \| 0\/3 \|/s,
    );
  });

  test.each([
    ['nowhere', 'no such ref'],
    ['--output=x', 'no such ref'],
    ['HEAD', 'does not exist at HEAD'],
  ])('refuses %s', async (ref, message) => {
    const cwd = writeFiles(makeRepo({ 'a.txt': '' }), { 'tidy/SKILL.md': TIDY, 'tidy/task_suite.yaml': suite });
    expect(await evaluate(cwd, 'tidy', ref)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});
