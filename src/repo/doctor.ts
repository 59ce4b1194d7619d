import { ownSandboxFault } from '../agents/drivers/program-agent.js';
import { resolveCommit } from '../git/commits.js';
import { takeBaseline } from '../measure/baseline/baseline.js';
import type { Check } from '../measure/doctor/check.js';
import { checkBenchmark } from '../measure/doctor/doctor.js';
import { explainFailedRun } from '../measure/doctor/explain-failure.js';
import { withPythonPath } from '../measure/doctor/measures-worktree.js';
import { checkOutputCommand } from '../measure/doctor/output-command.js';
import type { MeasureEvent } from '../measure/runner.js';
import { PawlError } from '../system/errors.js';
import { pluralize } from '../system/text.js';
import { type Consent, requireConsent } from './config/consent.js';
import { agentsAreSandboxed } from './config/protection.js';
import { modelAgents, readSettings, type Settings } from './config/settings.js';
import { checkLive, liveTerms } from './live-check.js';
import { freshSeed, measureContextFor, type OpenRunner } from './measure-context.js';
import { KnobFinder } from './run/knob-finder.js';
import { missingAgents } from './run/role-agents.js';
import { lockTopic, type Topic } from './state/topic.js';
import { improvementBranch, readTopicStatus } from './state/topic-status.js';

interface DoctorOptions {
  consent: Consent;
  live?: boolean | undefined;
  openRunner: OpenRunner;
  onEvent: (event: MeasureEvent) => void;
  signal?: AbortSignal | undefined;
}

/** Tests the topic's benchmark, guard, sandbox and agent at the tip of its branch. It calls an agent only if `live`. */
export async function diagnose(topic: Topic, options: DoctorOptions): Promise<Check[]> {
  const { consent, live, onEvent, signal } = options;
  const { repo } = topic;
  const { settings, warnings } = readSettings(topic.paths.settings_path);
  for (const message of warnings) onEvent({ type: 'warning', message });
  const branch = improvementBranch(readTopicStatus(topic).goal_slug ?? '');
  const commit =
    (await resolveCommit(repo, `refs/heads/${branch}`)) ??
    (await resolveCommit(repo, settings.target_branch ?? 'HEAD'));
  if (!commit)
    throw new PawlError(`Neither ${branch} nor target_branch exists. Run \`pawl init${topic.flags}\` again.`);
  await requireConsent(topic, settings, consent);
  if (live && modelAgents(settings).length === 0)
    throw new PawlError(`--live calls a model, and this topic's agent is ${settings.agent}. Leave the flag out.`);
  if (live && !(await consent(liveTerms(settings))))
    throw new PawlError(
      'Nothing was run, for lack of consent to a paid call. To agree, run the command again with --yes.',
    );
  const lock = await lockTopic(topic);
  try {
    const agent = await checkAgent(topic, settings, commit);
    const checks = [...(await checkMeasuring(topic, settings, commit, options)), agent];
    if (!live) return checks;
    const blocked = checks.some(({ name, status }) => status === 'failed' && ['agent', 'guard'].includes(name));
    if (blocked)
      return [...checks, { name: 'live', status: 'skipped', message: 'No call was made. Mend what failed first.' }];
    return [...checks, ...(await checkLive(topic, settings, commit, signal))];
  } finally {
    lock.release();
  }
}

async function checkMeasuring(
  topic: Topic,
  settings: Settings,
  commit: string,
  { openRunner, onEvent, signal }: DoctorOptions,
): Promise<Check[]> {
  const { repo } = topic;
  const runner = await openRunner(topic, settings, onEvent);
  try {
    const context = measureContextFor(settings, { runner, seed: freshSeed(), onEvent, signal });
    const baseline = await takeBaseline(context, commit);
    if ('failed' in baseline)
      return [{ name: 'benchmark', status: 'failed', message: await explainFailedRun(repo, context, baseline.failed) }];
    const editable = settings.editable_files;
    const { checks, pythonPath } = await checkBenchmark({ repo, context, commit, editable, baseline });
    checks.push(...(await checkOutputCommand(repo, withPythonPath(context, pythonPath), commit, editable)));
    if (pythonPath.join() === settings.python_path.join()) return checks;
    const message = `Python imports your own checkout instead of the candidate. Set python_path to ${JSON.stringify(pythonPath)}.`;
    return checks.map((check): Check => (check.name === 'checkout' ? { ...check, status: 'failed', message } : check));
  } finally {
    await runner.close();
  }
}

async function checkAgent(topic: Topic, settings: Settings, commit: string): Promise<Check> {
  const { knobs, faults } = await new KnobFinder(topic.repo).at(commit, settings);
  const noKnobs =
    settings.agent === 'tuner' && knobs.length === 0
      ? ['The tuner has no knobs. Mark a constant with a comment such as `tune: 8..512 log`.']
      : [];
  const models = modelAgents(settings);
  const sandboxed = await agentsAreSandboxed(settings);
  const sandboxes = await Promise.all(models.map((spec) => ownSandboxFault(spec, sandboxed)));
  const problems = [
    ...missingAgents(topic, settings),
    ...sandboxes.flatMap((fault) => fault ?? []),
    ...faults,
    ...noKnobs,
  ];
  if (problems.length > 0) return { name: 'agent', status: 'failed', message: problems.join('\n') };
  const found = [
    ...(models.length > 0 ? [`Found what ${models.join(', ')} needs. Only --live makes a call.`] : []),
    ...(knobs.length > 0 ? [`The tuner has ${pluralize(knobs.length, 'knob')}.`] : []),
  ];
  return {
    name: 'agent',
    status: found.length > 0 ? 'ok' : 'skipped',
    message: found.join(' ') || 'A program supplies the agent.',
  };
}
