import { type Command, Option } from 'commander';
import { agentForms } from '../../agents/backends/registry.js';
import { FORMATS } from '../../measure/formats/read-score.js';
import { collect, finiteNumber, positiveInteger, withExamples } from '../flag-values.js';

export function addRepoCommands(program: Command): void {
  const add = (usage: string, description: string, ...examples: string[]): Command =>
    withExamples(program.command(usage).description(description), ...examples)
      .option('-C, --repo <dir>', 'a folder in the repository (default: the current one)')
      .option('--topic <text>', 'keeps several goals apart in one repository')
      .option('--slug <slug>', 'the topic, by its folder name')
      .option('--json', 'print JSON');

  const initExample =
    'pawl init --goal "Parse faster" --benchmark "node bench.js" --direction lower --guard "npm test" --agent claude';
  add('init', 'Set a goal and a benchmark, test them, and take the baseline', initExample)
    .option('--goal <text>', 'what should improve')
    .option('--benchmark <command>', 'prints the score')
    .option('--build-benchmark', 'have the agent wrap that command, or write a benchmark')
    .addOption(new Option('--format <format>', 'how the score is read (default: auto)').choices(FORMATS))
    .option('--metric <name>', "the score's name in the output (default: primary)")
    .addOption(new Option('--direction <way>', 'which way is better').choices(['higher', 'lower']))
    .option('--target-value <score>', 'stop at this score', finiteNumber)
    .option('--guard <command>', 'must pass on every change, as your tests do')
    .option('--same-output <command>', 'prints results for inputs made from PAWL_SEED; no change may alter them')
    .option('--build-same-output', 'have the agent write that command')
    .option('--setup <command>', 'installs or builds, in each fresh checkout')
    .option('--seal <glob...>', 'files that no change may touch (default: the benchmark and the tests)')
    .option('--scope <glob...>', 'the only files that a change may touch')
    .option('--agent <spec>', agentForms('tuner'))
    .addOption(
      new Option(
        '--workflow <name>',
        'full (default): research, plan and review first; lean: one call for each attempt',
      ).choices(['full', 'lean']),
    )
    .option('--set <key=value...>', 'any setting; the value is JSON, or else text', collect)
    .option('-y, --yes', 'agree to the commands that are shown')
    .action(async (flags) => (await import('../repo/init.js')).init(flags));
  add('run', 'Start or resume the loop', 'pawl run', 'pawl run --rounds 1')
    .option('--rounds <n>', 'pause after this many more rounds', positiveInteger)
    .option('-y, --yes', 'agree to the commands and safeguards that are shown')
    .action(async (flags) => (await import('../repo/run.js')).run(flags));
  add('status', 'Show the score, the gain, the cost and what to do next', 'pawl status --json').action(async (flags) =>
    (await import('../repo/status.js')).status(flags),
  );
  add('stop', 'Stop a running loop; `pawl run` resumes it', 'pawl stop').action(async (flags) =>
    (await import('../repo/stop.js')).stop(flags),
  );
  add(
    'idea <text...>',
    'Give the planners an idea, also while the loop runs',
    'pawl idea "Cache the parsed templates"',
  ).action(async (words, flags) => (await import('../repo/idea.js')).idea(words, flags));
  add('log', 'List every round and attempt', 'pawl log').action(async (flags) =>
    (await import('../repo/log.js')).log(flags),
  );
  add('show', "Show an attempt's plan, reviews, samples, verdict and diff", 'pawl show 3', 'pawl show 3 b')
    .argument('<round>', "the round's number", positiveInteger)
    .argument('[entrant]', '2, b, planner_b or tuner (default: all)')
    .action(async (round, entrant, flags) => (await import('../repo/show.js')).show(round, entrant, flags));
  add(
    'revert',
    'Take a kept change out by a new commit, and correct the gain',
    'pawl revert 3 b --because "It returns shared objects"',
  )
    .argument('<round>', "the round's number", positiveInteger)
    .argument('[entrant]', '2, b, planner_b or tuner (default: the one that was kept)')
    .requiredOption('--because <text>', 'what is wrong with it; later agents are told')
    .option('-y, --yes', 'agree to the commands that are shown')
    .action(async (round, entrant, flags) => (await import('../repo/revert.js')).revert(round, entrant, flags));
  add(
    'report',
    'Write the report: one page with the gain, the chart and every attempt',
    'pawl report',
    'pawl report --serve',
  )
    .option('--serve', 'keep it live, on this machine only')
    .option('--port <n>', 'for --serve (default: a free one)', finiteNumber)
    .action(async (flags) => (await import('../repo/report.js')).report(flags));
  add(
    'finish',
    'Measure the result again, weigh each change, and write the pull request',
    'pawl finish',
    'pawl finish --linear --signoff --pr',
  )
    .option('--linear', "make a branch of your own commits, one for each change, on today's target_branch")
    .option('--signoff', 'add your Signed-off-by line to those commits')
    .option('--prune', 'leave out the changes that no longer pay, on a second branch')
    .option('--pr', 'push the branch, and open or update the pull request with `gh`')
    .option('-y, --yes', 'agree to the commands that are shown')
    .action(async (flags) => (await import('../repo/finish.js')).finish(flags));
  add(
    'doctor',
    'Test the benchmark, guard, sandbox and agent before money is spent',
    'pawl doctor',
    'pawl doctor --live',
  )
    .option('--live', 'also make one small paid call, in which the agent edits a file and runs the guard')
    .option('-y, --yes', 'agree to the commands that are shown, and to the call')
    .action(async (flags) => (await import('../repo/doctor.js')).doctor(flags));
  add('paths', "Show where the topic's files are", 'pawl paths --json')
    .option('--ensure-dirs', 'create the folders')
    .action(async (flags) => (await import('../repo/paths.js')).paths(flags));
  add('clean', "Free the topic's worktrees and build caches", 'pawl clean', 'pawl clean --all')
    .option('--all', 'do so for every topic of the repository')
    .action(async (flags) => (await import('../repo/clean.js')).clean(flags));
  add('demo', 'Prove a speed-up, catch a wrong one and run the tuner, with no model', 'pawl demo', 'pawl demo skill')
    .argument('[kind]', '`skill` for the skill pipeline')
    .action(async (kind, flags) => (await import('../repo/demo.js')).demo(kind, flags));
}
