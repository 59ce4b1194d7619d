export type { Agent, AgentFailure, AgentReply, AgentRequest, Usage } from './agents/agent.js';
export type { Bench, Job, Run, Runner, Sample } from './measure/runner.js';
export { PawlError } from './system/errors.js';
