import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { worktreeEnv } from '../../system/environment.js';
import { runProcess } from '../../system/process.js';
import { withTempFolder } from '../../system/temp-folder.js';
import { type Agent, type AgentReply, type AgentRequest, timedOut } from '../agent.js';
import type { Backend } from '../backends/backend.js';
import type { Program } from '../backends/program.js';
import { agentMissing, parseSpec } from '../backends/registry.js';
import { recoverReply, spooled, writeNote } from './captured-output.js';
import { type DriverOptions, isolated } from './isolation.js';

/** An agent that starts one process for each call.  */
export function programAgent(
  name: string,
  { kind, program }: Backend & { program: Program },
  { pidDir, isolate }: DriverOptions,
): Agent {
  const { detail } = parseSpec(name);

  async function run(request: AgentRequest, spool: string): Promise<AgentReply> {
    const { cwd, timeoutMs, signal, schema } = request;
    mkdirSync(spool, { recursive: true, mode: 0o700 });
    const isolation = isolate?.(cwd);
    const { argv, stdin, env } = program.invoke(
      request,
      detail,
      spool,
      isolation ? [...isolation.writable, ...isolation.granted] : [],
    );
    // macOS allows no sandbox inside another.
    const enforced = program.hasOwnSandbox && process.platform === 'darwin' ? undefined : isolation;
    writeNote(spool, { kind, schema });
    writeFileSync(join(spool, 'stdin'), stdin);

    const { ending } = await runProcess({
      argv: spooled(isolated(argv, enforced, cwd), spool, { lingers: enforced?.sandboxed }),
      env: {
        ...worktreeEnv(),
        ...isolation?.env,
        ...env,
        PAWL_QUEUE_SECRET: undefined,
        PAWL_QUEUE_PASSWORD: undefined,
      },
      cwd,
      timeoutMs,
      signal,
      pidDir,
    });
    const found = recoverReply(spool);
    if (found && 'error' in found.reply && found.reply.error.kind === 'missing') {
      found.reply.error.message = agentMissing(name, cwd) ?? found.reply.error.message;
    }
    if (found) return found.reply;
    if (ending === 'timeout') return { error: timedOut(timeoutMs) };
    const flooded = existsSync(join(spool, 'flooded'));
    const message = flooded ? 'It printed without end, and was stopped.' : 'It was killed before it answered.';
    return { error: { kind: 'other', message } };
  }

  return {
    name,
    async call(request) {
      if (request.spool) return run(request, resolve(request.spool));
      return withTempFolder('pawl-call-', (spool) => run(request, spool));
    },
  };
}
