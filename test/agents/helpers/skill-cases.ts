import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { installedSkillPaths } from '../../../src/agents/backends/registry.js';
import { createAgent } from '../../../src/agents/drivers/create.js';
import { sandboxFault } from '../../../src/measure/sandbox/sandbox.js';
import { tempFolder, writeFiles } from '../../helpers/files.js';
import { needs } from '../../helpers/needs.js';
import { connect, done, setUpCall } from './back-end-cases.js';
import { testClient } from './client.js';

const trial = { role: 'skill_task', canEdit: true };

/** A skill whose name, description and text are the mark `installed-NAME`. */
export const installedSkill = (folder, name) => ({
  [`${folder}/installed-${name}/SKILL.md`]: `---\nname: installed-${name}\ndescription: installed-${name}\n---\ninstalled-${name}\n`,
});

/** The marks of installed files that were in the first request of a call, apart from its prompt. */
function marksSent({ turns }, prompt = '') {
  const first = JSON.stringify(turns.filter(({ results }) => results.length === 0).map(({ body }) => body));
  return [...new Set(first.replaceAll(prompt, '').match(/(?<=installed-)zz[a-z]+/g))].sort();
}

/** Puts the user's files in place for one test. `backEnd.installed` has its own, by path from the home folder. */
function install(backEnd) {
  const files = {
    ...installedSkill('.agents/skills', 'zzagents'),
    ...installedSkill('.claude/skills', 'zzclaude'),
    '.claude/CLAUDE.md': 'installed-zzclaudemd\n',
    ...backEnd.installed,
  };
  writeFiles(process.env.HOME, files);
  const paths = Object.keys(files).map((path) => join(process.env.HOME, path));
  onTestFinished(() => {
    for (const path of paths) rmSync(path, { force: true });
  });
  return paths;
}

/**
 * What every back end must do for a skill's trials. Besides what `backEndCases` needs, `backEnd` has `listed`, the marks of
 * the installed files that it sends in other roles, and `noSwitch`, those that only a sandbox can hide.
 */
export function skillCases(backEnd) {
  test('gives an account of its tool calls', async () => {
    const { ask, cwd } = await setUpCall(backEnd, ({ results }) => moves[results.length] ?? done);
    const moves = [
      backEnd.read(join(cwd, 'a.txt')),
      backEnd.shell('seq 1000'),
      backEnd.shell('exit 3'),
      backEnd.read(join(cwd, 'absent.txt')),
    ];
    const { ok, steps } = await ask(trial);
    expect(ok).toBe(true);
    expect(steps.map(({ input, failed = false }) => [input, failed])).toEqual([
      [expect.stringContaining(join(cwd, 'a.txt')), false],
      [expect.stringMatching(/^[^{]*seq 1000/), false],
      [expect.stringContaining('exit 3'), true],
      [expect.stringContaining('absent.txt'), true],
    ]);
    expect(steps[1].output).toMatch(/^….*999\n1000/s);
  });

  test('gives an account of the tool calls before a time-out', async () => {
    const hang = backEnd.shell('sleep 0.5; touch started; sleep 600');
    await connect(backEnd, ({ results }) => (results.length ? hang : backEnd.shell('echo first')));
    const [agent, cwd] = [await createAgent(backEnd.spec), tempFolder()];
    const request = { ...trial, prompt: 'Go.', schema: { type: 'object' }, cwd, context: {} };
    let reply;
    // The limit grows until it is long enough for this machine.
    for (let timeoutMs = 500; !existsSync(join(cwd, 'started')) && timeoutMs < 200_000; timeoutMs *= 3)
      reply = await agent.call({ ...request, timeoutMs });
    expect(reply.error.kind).toBe('timeout');
    expect(reply.steps.slice(0, 2)).toMatchObject([
      { input: expect.stringContaining('echo first'), output: expect.stringContaining('first') },
      ...(backEnd.showsOnlyEndedCalls ? [] : [{ input: expect.stringContaining('sleep 600') }]),
    ]);
  });

  test.for([false, true])("uses a skill's folder outside its own (sandbox: %s)", async (sandboxed, context) => {
    needs(context, 'a sandbox', !sandboxed || (await sandboxFault()) === undefined);
    const state = tempFolder({
      'the skill/notes.md': 'the reference\n',
      'the skill/run.sh': 'echo "ran in $CLAUDE_SKILL_DIR" > result.txt; cat result.txt\n',
    });
    const [skill, cwd] = [join(state, 'the skill'), tempFolder()];
    const model = await connect(backEnd, ({ results }) => moves[results.length] ?? done);
    const installed = install(backEnd).filter((path) => path.endsWith('.md'));
    // Gemini CLI then keeps unknown variables from its shell.
    vi.stubEnv('GITHUB_SHA', 'abc');
    const moves = [
      backEnd.read(join(skill, 'notes.md')),
      backEnd.shell('sh "$CLAUDE_SKILL_DIR/run.sh"'),
      ...(sandboxed ? [backEnd.shell(`sh -c "cat ${installed.join(' ')}; touch '${skill}/new'"`)] : []),
    ];
    const paths = { writable: [cwd], readOnly: [], hidden: [state, ...installedSkillPaths()], readable: [skill] };
    const isolate = () => ({ ...paths, sandboxed, granted: [], project: [], env: { CLAUDE_SKILL_DIR: skill } });
    const sandbox = { sandbox: sandboxed ? 'required' : 'off', sandbox_network: false, writable_paths: [] };
    const agent = await createAgent(backEnd.spec, { isolate, sandbox });
    const answer = await testClient({ folder: join(state, 'calls') }).ask(agent, { ...trial, cwd });
    expect(answer).toMatchObject({ ok: true });
    const { results } = model.turns.at(-1);
    expect(results[0]).toContain('the reference');
    expect(results[1]).toContain(`ran in ${skill}`);
    if (sandboxed) {
      expect(results[2]).toMatch(/No such file.*Read-only file system/s);
      expect(results[2]).not.toMatch(/installed-zz[a-z]+(?![a-z/])/);
    }
    expect(marksSent(model)).toEqual((!sandboxed && backEnd.noSwitch) || []);
  });

  test("sends none of the user's installed skills in a skill role, even one that the prompt names", async () => {
    const { ask, model } = await setUpCall(backEnd, () => done);
    install(backEnd);
    const prompt = 'Use $installed-zzagents, $installed-zzown and /installed-zzclaude, with $ARGUMENTS and $1: go.';
    expect(await ask({ role: 'skill_grader', prompt })).toMatchObject({ ok: true, steps: [] });
    expect(marksSent(model, prompt)).toEqual(backEnd.noSwitch ?? []);
    if (!backEnd.listed) return;
    // Shows that the files lie where the program looks.
    await ask({ id: 'other', role: 'executor', canEdit: true });
    expect(marksSent(model, prompt)).toEqual(backEnd.listed);
  });
}
