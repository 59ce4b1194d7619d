import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { protecting } from '../../measure/sandbox/sandbox.js';
import { worktreeEnv } from '../../system/environment.js';
import { runProcess } from '../../system/process.js';
import { withTempFolder } from '../../system/temp-folder.js';
import { type Agent, type AgentReply, type AgentRequest, timedOut } from '../agent.js';
import type { Backend } from '../backends/backend.js';
import { ownSandboxFailure, type Program } from '../backends/program.js';
import { agentMissing, parseSpec } from '../backends/registry.js';
import { readStreams, recoverReply, spooled, stepsIn, writeNote } from './captured-output.js';
import { type DriverOptions, type Isolation, isolated } from './isolation.js';
import { watchProgram } from './watch-program.js';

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
    const { argv, stdin, env, home } = program.invoke(request, {
      detail,
      scratch: spool,
      writable: isolation ? [...isolation.writable, ...isolation.granted] : [],
      readable: isolation?.readable ?? [],
      project: isolation?.project ?? [],
      env: isolation?.env ?? {},
    });
    const enforced = isolation && fitsInSandbox(program) ? withCallFiles(isolation, spool, home) : undefined;
    const watch = watchProgram(program, spool, request);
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
      monitor: watch.monitor,
    });
    const found = recoverReply(spool);
    if (found && 'error' in found.reply && found.reply.error.kind === 'missing') {
      found.reply.error.message = agentMissing(name, cwd) ?? found.reply.error.message;
    }
    if (found) return found.reply;
    const { usage, waitingOut, endedFor } = watch.last();
    const steps = stepsIn(program, readStreams(spool));
    const error = endedFor ?? (ending === 'timeout' ? (waitingOut ?? timedOut(timeoutMs)) : undefined);
    if (error) return { error, usage, steps };
    const flooded = existsSync(join(spool, 'flooded'));
    const message = flooded ? 'It printed without end, and was stopped.' : 'It was killed before it answered.';
    return { error: { kind: 'other', message }, usage, steps };
  }

  return {
    name,
    async call(request) {
      if (request.spool) return run(request, resolve(request.spool));
      return withTempFolder('pawl-call-', (spool) => run(request, spool));
    },
  };
}

/** A program needs the files that were written for its call, though they lie in the state root. */
function withCallFiles(isolation: Isolation, spool: string, home: string | undefined): Isolation {
  const { readOnly, writable } = isolation;
  return { ...isolation, readOnly: [...readOnly, spool], writable: home ? [...writable, home] : writable };
}

/** macOS allows no sandbox inside another. */
function fitsInSandbox({ sandboxProbe }: Program): boolean {
  return !sandboxProbe || process.platform !== 'darwin';
}

/** Why an agent program's own sandbox cannot start, inside pawl's if agents are `sandboxed`. It calls no model. */
export async function ownSandboxFault(spec: string, sandboxed: boolean): Promise<string | undefined> {
  const { backend } = parseSpec(spec);
  if (!backend || !('program' in backend) || !backend.program.sandboxProbe) return undefined;
  const probe = backend.program.sandboxProbe;
  const { stderr } = await withTempFolder('pawl-probe-', (cwd) => {
    const noRules = { writable: [], readOnly: [], hidden: [] };
    const argv = sandboxed && fitsInSandbox(backend.program) ? protecting(probe, noRules, [], cwd) : probe;
    return runProcess({ argv, cwd, env: worktreeEnv(), timeoutMs: 60_000 });
  });
  const failure = ownSandboxFailure(stderr.toString());
  return failure && `The agent ${spec} cannot work here. ${failure.message}`;
}
