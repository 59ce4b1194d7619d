// One round on a project that is set up with its real tool, as its user would have it.
import { execSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { sandboxFault } from '../../../src/measure/sandbox/sandbox.js';
import { sha256 } from '../../../src/system/text.js';
import { APIS } from '../../agents/helpers/apis.js';
import { connect } from '../../agents/helpers/back-end-cases.js';
import { read, tempFolder, writeFiles } from '../../helpers/files.js';
import { commit, git, makeRepo } from '../../helpers/git.js';
import { needs } from '../../helpers/needs.js';
import { pawl } from '../../helpers/pawl.js';

const PLAN = {
  hypothesis: 'Fewer steps cost less.',
  approach_family: 'optimization',
  target_files: ['src'],
  steps: [{ step: 1, file: 'src', change: 'Take fewer steps.' }],
  expected_outcome: { metric: 'primary', estimated_impact: '30%', rationale: 'It is counted directly.' },
  history_reference: { builds_on: 'Nothing yet.', avoids: 'Nothing yet.' },
  user_ideas_used: [],
};

const IDEA = { title: 'Fewer steps', source: 'src', evidence: 'It takes 100.', confidence: 'high' };

const REPLIES = {
  researcher: {
    repo_analysis_summary: 'It counts steps.',
    ideas: [{ ...IDEA, approach_family: 'optimization', estimated_impact: '30%' }],
  },
  planner: PLAN,
  architect: { verdict: 'approve', feedback: 'Sound.', structural_concerns: [] },
  critic: { verdict: 'approved', rejection_reason: null, h001_hypothesis_count: 'pass', history_aware: 'pass' },
  executor: { summary: 'Took fewer steps.' },
  auditor: { verdict: 'sound', reason: 'It does what the plan says.' },
};

/** A `command:` agent. As the executor it runs `work.sh`, and keeps what that prints. */
const PROGRAM = `role=$(sed -E 's/.*"role":"([a-z_]+)".*/\\1/')
[ "$role" != executor ] || sh "$1/work.sh" >"$1/printed" 2>&1 </dev/null
cat "$1/$role.json"
`;

/** Each kind of agent does `work` in its shell. It gives its `spec`, and afterwards what the work `printed`. */
export const AGENTS = {
  async program(work) {
    const replies = Object.entries(REPLIES).map(([role, output]) => [`${role}.json`, JSON.stringify({ output })]);
    const folder = tempFolder({ 'agent.sh': PROGRAM, 'work.sh': work, ...Object.fromEntries(replies) });
    return { spec: `command:sh ${folder}/agent.sh ${folder}`, printed: () => read(folder, 'printed') };
  },
  async api(work) {
    const [api] = APIS;
    let printed;
    await connect(api, ({ prompt, results }) => {
      const role = /You are the (\w+)/.exec(prompt)[1];
      if (role === 'executor' && results.length === 0) return api.shell(`exec 2>&1\n${work}`);
      if (role === 'executor') [printed] = results;
      return { reply: REPLIES[role] };
    });
    return { spec: api.spec, printed: () => printed };
  },
};

export function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

export const sh = (cwd, line) => execSync(line, { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();

/** Commits the files, runs `install`, and commits the lock file that it wrote. */
export async function installed(context, tool, files, install) {
  needs(context, tool);
  needs(context, 'a sandbox', (await sandboxFault()) === undefined);
  const cwd = makeRepo(files);
  sh(cwd, install);
  commit(cwd);
  return cwd;
}

/** The content of every file and link below the folders. Git's own files and pawl's state are left out. */
function hashes(folders) {
  const found = {};
  const visit = (path) => {
    const stats = lstatSync(path);
    if (!stats.isDirectory()) found[path] = stats.isSymbolicLink() ? readlinkSync(path) : sha256(readFileSync(path));
    else for (const name of readdirSync(path)) if (!['.git', '.omc'].includes(name)) visit(join(path, name));
  };
  folders.forEach(visit);
  return found;
}

/**
 * Sets the project up with one `init`, and plays a round in which the agent lowers a 100 in the file `edited` to 70,
 * and runs `check`, which is by default the guard. The project's test prints `steps=N`. `outside` lists the user's
 * folders outside the checkout. Returns what the agent's shell printed.
 */
export async function playRound(cwd, { agent, benchmark, guard, edited, check = guard, outside = [] }) {
  const before = hashes([cwd, ...outside]);
  const { spec, printed } = await AGENTS[agent](`sed -i s/100/70/ ${edited}\n${check} && echo CHECKED && .pawl/try`);
  const flags = ['--goal', 'fewer', '--benchmark', benchmark, '--guard', guard, '--direction', 'lower'];
  const init = await pawl(['init', ...flags, '--agent', spec, '--yes'], { cwd });
  expect(init.code, init.stderr).toBe(0);
  expect(init.stdout).toContain('Runs are sandboxed');
  expect(init.stderr).not.toContain('Warning');

  // One entrant is enough, and keeps the test quick.
  const path = '.omc/self-improve/topics/default/config/settings.json';
  writeFiles(cwd, { [path]: JSON.stringify({ ...JSON.parse(read(cwd, path)), number_of_agents: 1 }) });
  const run = await pawl(['run', '--rounds', '1', '--json'], { cwd });
  expect(run.code, run.stderr).toBe(0);

  expect(printed()).toMatch(/steps=70\b.*CHECKED.*Guard: passed.*Score: 70( ns)? with your edit, and 100/s);
  expect(printed()).not.toContain('steps=100');
  expect(git(cwd, 'diff', '--name-only', 'trunk', 'improve/fewer'), run.stderr).toBe(edited);
  expect(hashes([cwd, ...outside])).toEqual(before);
  return printed();
}
