import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { installed, playRound, setEnv, sh } from './round.js';

const backend = (name, module) => `[build-system]\nrequires = ["${name}"]\nbuild-backend = "${module}"\n`;
const project = (name, dependencies) =>
  `[project]\nname = "${name}"\nversion = "1.0"\nrequires-python = ">=3.10"\ndependencies = ${JSON.stringify(dependencies)}\n`;

const SOURCE = 'import six\n\n\ndef steps():\n    return six.next(iter([100]))\n';
const FILES = {
  '.gitignore': '.venv\n__pycache__\n*.egg-info\n',
  'bench.py': 'import walk\n\nprint(walk.steps())\n',
  'tests/test_walk.py':
    'import walk\n\n\ndef test_steps():\n    print(f"steps={walk.steps()}")\n    assert walk.steps() > 0\n',
};
const edited = 'src/walk/__init__.py';
const withBackend = (...build) => ({
  ...FILES,
  [edited]: SOURCE,
  'pyproject.toml': project('walk', ['six', 'pytest']) + backend(...build),
});
const commands = (launcher) => ({ benchmark: `${launcher} python bench.py`, guard: `${launcher} pytest -qs` });

test('uv', async (context) => {
  const cwd = await installed(context, 'uv', withBackend('hatchling', 'hatchling.build'), 'uv sync');
  await playRound(cwd, { agent: 'program', ...commands('uv run'), edited });
});

test('a uv workspace, through the shell of an API agent', async (context) => {
  const member = 'packages/walk/src/walk/__init__.py';
  const workspace = '[tool.uv.workspace]\nmembers = ["packages/*"]\n[tool.uv.sources]\nwalk = { workspace = true }\n';
  const files = {
    ...FILES,
    'pyproject.toml': project('app', ['walk', 'pytest']) + workspace,
    'packages/walk/pyproject.toml': project('walk', ['six']) + backend('hatchling', 'hatchling.build'),
    [member]: SOURCE,
  };
  const cwd = await installed(context, 'uv', files, 'uv sync');
  await playRound(cwd, { agent: 'api', ...commands('uv run'), edited: member });
});

const POETRY = withBackend('poetry-core', 'poetry.core.masonry.api');
/** An agent that installs the project again must change only its own copy of the environment. */
const REINSTALL = 'poetry install --only-root && poetry run pytest -qs';

test('Poetry, with its environment outside the project', { timeout: 600_000 }, async (context) => {
  const cwd = await installed(context, 'poetry', POETRY, 'poetry install');
  const venv = sh(cwd, 'poetry env info --path');
  expect(venv).not.toContain(cwd);
  const check = `poetry run pytest -qs && ${REINSTALL}`;
  await playRound(cwd, { agent: 'program', ...commands('poetry run'), edited, check, outside: [join(venv, '..')] });
});

test('Poetry, with .venv in the project', { timeout: 600_000 }, async (context) => {
  const files = { ...POETRY, 'poetry.toml': '[virtualenvs]\nin-project = true\n' };
  const cwd = await installed(context, 'poetry', files, 'poetry install');
  expect(sh(cwd, 'poetry env info --path')).toBe(join(cwd, '.venv'));
  const check = `poetry run pytest -qs && ${REINSTALL}`;
  await playRound(cwd, { agent: 'program', ...commands('poetry run'), edited, check });
});

test("pip's editable install, in an activated environment", async (context) => {
  const install = 'python3 -m venv .venv && .venv/bin/pip install -e .';
  const cwd = await installed(context, 'python3', withBackend('setuptools', 'setuptools.build_meta'), install);
  setEnv({ VIRTUAL_ENV: join(cwd, '.venv'), PATH: [join(cwd, '.venv/bin'), process.env.PATH].join(delimiter) });
  // Models often set PYTHONPATH themselves.
  const check = 'pytest -qs && PYTHONPATH=. pytest -qs';
  await playRound(cwd, { agent: 'program', benchmark: 'python bench.py', guard: 'pytest -qs', edited, check });
});
