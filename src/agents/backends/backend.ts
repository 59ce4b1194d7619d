import { findProgram } from '../../system/process.js';
import type { ApiModel } from './api-model.js';
import type { Program } from './program.js';

/** Where an agent's calls go, as far as its name and the user's settings say. */
export interface Target {
  model?: string | undefined;
  /** As the price list names it. */
  provider?: string | undefined;
  url?: string | undefined;
}

interface Description {
  /** The part of an agent's name before the colon. */
  kind: string;
  /** How the agent is written, for help and error messages. */
  form: string;
  /** What pawl cannot enforce for it, and what may surprise. The user reads this before consenting. */
  caveats(): string[];
  /** Whether it reports dollars. Otherwise its tokens are priced. */
  reportsCost?: 'always' | 'sometimes';
  target(detail: string | undefined): Target;
  /** What is wrong with the part of `spec` after the colon, if anything. */
  detailFault(spec: string, detail: string | undefined): string | undefined;
  /** The program or key that it lacks, with the remedy. It makes no call, so a login may still fail. */
  missing(spec: string, detail: string, cwd: string): string | undefined;
  /** Whether `init` may choose it when the user names no agent. */
  isInstalled?(): boolean;
  /** Where it finds the user's skills and global instruction files. The paths need not exist. */
  skillPaths?(): string[];
}

/**
 * A back end either starts a program for each call, or talks to a model's API from inside pawl. Each has a file in this
 * folder, and a line in registry.ts.
 */
export type Backend = Description & ({ program: Program } | { loadModel(id: string): Promise<ApiModel> });

/** What is wrong with the model in an agent's name, if anything. */
export function modelFault(kind: string, spec: string, model: string | undefined): string | undefined {
  const given = JSON.stringify(spec);
  if (!model) return `The agent ${given} names no model. Write it as ${kind}:MODEL.`;
  if (!/^-|[\s\p{Cc}]/u.test(model)) return undefined;
  return `The model in the agent ${given} starts with a dash or holds white space. Write it as ${kind}:MODEL.`;
}

/** The usual description of a coding agent that is installed from npm as the program `kind`. */
export function installedProgram(kind: string, npmPackage: string, logIn = 'log in'): Description {
  return {
    kind,
    form: `${kind}[:MODEL]`,
    caveats: () => [
      `In most roles, ${kind} runs shell commands with your rights. It is told to install nothing and stay offline, but that is not enforced.`,
    ],
    target: (model) => ({ model }),
    detailFault: (spec, model) => (model === undefined ? undefined : modelFault(kind, spec, model)),
    missing: (spec) =>
      findProgram(kind)
        ? undefined
        : `The agent ${spec} needs the program \`${kind}\`, which is not on PATH. Install it (\`npm install -g ${npmPackage}\`) and ${logIn}, or choose another agent.`,
    isInstalled: () => findProgram(kind) !== undefined,
  };
}

/**
 * The usual description of an API whose URL is in the variable `address`, and that needs one of these `variables`.
 * `value` says what to set the first to.
 */
export function hostedApi(
  kind: string,
  address: string,
  variables: readonly string[],
  value = 'your key',
): Description {
  return {
    kind,
    form: `${kind}:MODEL`,
    caveats: () => ["The model's shell commands are confined only as far as the benchmark's are."],
    target: (model) => ({ model, provider: kind, url: process.env[address] }),
    detailFault: (spec, model) => modelFault(kind, spec, model),
    missing: (spec) =>
      variables.some((name) => process.env[name])
        ? undefined
        : `The agent ${spec} needs the environment variable ${variables[0]}, which is not set. Set it to ${value}, or choose another agent.`,
  };
}
