export type { Agent, AgentFailure, AgentReply, AgentRequest, Usage } from './agents/agent.js';
export { initRepo } from './api/init-repo.js';
export { type RunOptions, runRepo } from './api/run-repo.js';
export type { Bench, Job, Run, Runner, Sample } from './measure/runner.js';
export type { RepoEvent } from './repo/events.js';
export type { InitOptions } from './repo/setup/options.js';
export type { Summary } from './repo/summary.js';
export { PawlError } from './system/errors.js';
