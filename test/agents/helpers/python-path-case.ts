import { execFileSync } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { writeFiles } from '../../helpers/files.js';
import { git, makeRepo } from '../../helpers/git.js';
import { needs } from '../../helpers/needs.js';
import { pawl } from '../../helpers/pawl.js';
import { connect, done } from './back-end-cases.js';
import { liveCheck } from './doctor-case.js';

const FILES = {
  '.gitignore': '.venv\n__pycache__\n',
  'src/shop/__init__.py': 'COST = 100\n',
  'bench.py': 'import shop\nprint(shop.COST)\n',
};

/** The second command has `-S`, so it reads no `.pth` file, and only PYTHONPATH can lead it to the package. */
const WORK = `echo 'COST = 7' > src/shop/__init__.py && echo "saw $(.venv/bin/python bench.py) and $(python3 -S bench.py)"`;

export function pythonPathCase(backEnd) {
  test("imports its worktree's copy of a package that the user installed as editable", async (context) => {
    needs(context, 'python3');
    const moves = [backEnd.shell(WORK), backEnd.shell('sh .pawl/guard')];
    const model = await connect(backEnd, ({ results }) => moves[results.length] ?? done);
    const cwd = makeRepo(FILES);
    const bin = join(cwd, '.venv/bin');
    execFileSync('python3', ['-m', 'venv', '--without-pip', join(cwd, '.venv')]);
    const site = execFileSync(join(bin, 'python'), ['-c', 'import site; print(site.getsitepackages()[0])']);
    writeFiles(String(site).trim(), { '__editable__.shop.pth': `${cwd}/src\n` });
    vi.stubEnv('PATH', [bin, process.env.PATH].join(delimiter));

    const flags = ['--goal', 'cheaper', '--benchmark', 'python bench.py', '--direction', 'lower', '--yes'];
    const init = await pawl(['init', ...flags, '--agent', backEnd.spec], { cwd });
    expect(init.code, init.stderr).toBe(0);
    expect(await liveCheck((...args) => pawl(args, { cwd }))).toMatchObject({ code: 0 });
    expect(model.turns.at(-1).results[0]).toContain('saw 7 and 7');
    expect(git(cwd, 'status', '--porcelain')).toBe('');
  });
}
