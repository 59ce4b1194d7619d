import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../helpers/files.js';
import { startPawl, until } from '../helpers/pawl.js';
import { commandAgent, scenario } from '../helpers/scenario.js';

test('a benchmark does not time out while pawl is stopped', async () => {
  const flags = tempFolder();
  const s = await scenario({
    benchmark: `if [ $(sh bench.sh) = 290 ]; then touch ${flags}/in; until [ -e ${flags}/go ]; do sleep 0.1; done; fi; sh bench.sh`,
    agent: commandAgent(`{ entrant: ({ add }) => add('a.txt', -10) }`).spec,
    settings: { workflow: 'lean', number_of_agents: 1, benchmark_timeout_s: 5 },
  });
  const { child, done } = startPawl(['run', '--rounds', '1', '--yes'], { cwd: s.repo });
  onTestFinished(() => void child.kill('SIGCONT'));
  await until(() => existsSync(join(flags, 'in')));
  child.kill('SIGSTOP');
  await sleep(6000);
  child.kill('SIGCONT');
  writeFileSync(join(flags, 'go'), '');
  await done;
  expect(s.verdicts(1)).toEqual(['merged']);
});
