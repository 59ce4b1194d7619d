import { type Command, Option } from 'commander';
import { FORMATS } from '../../measure/formats/read-score.js';
import type { CompareFlags } from '../compare-settings.js';
import { collect, withExamples } from '../flag-values.js';

export function addCompareCommand(program: Command): void {
  const command = program
    .command('compare')
    .summary('Say whether a revision, or the working copy, measures better than another')
    .description('Say whether B measures better than A. Runs each in a clean checkout, and leaves yours as it is.')
    .argument('<A>', 'the revision to compare with, such as main')
    .argument('[B]', 'the revision to judge (default: the working copy, with uncommitted and new files)')
    .option('--benchmark <command>', "the command that prints the score (default: use the topic's settings)")
    .addOption(new Option('--format <format>', 'how to read the score (default: auto)').choices(FORMATS))
    .option('--metric <name>', 'which of the printed values is the score')
    .addOption(new Option('--direction <way>', 'which way is better; a unit may imply it').choices(['higher', 'lower']))
    .option('--guard <command>', 'a command that must exit 0 on B')
    .option('--same-output <command>', 'prints results for inputs made from PAWL_SEED; A and B must agree')
    .option('--setup <command>', 'prepares each checkout, and is not timed')
    .option('--set <KEY=VALUE>', 'a setting such as max_pairs=30, min_gain=1% or sandbox=off; repeatable', collect)
    .option('--queue <url>', 'measure on the workers of this Redis queue')
    .option('--tag <tag>', 'only on workers with this tag; repeatable', collect)
    .option('--strict', 'exit 1 if B is worse, or changes the output')
    .option('-C, --repo <dir>', 'the folder in which commands run (default: the current one)')
    .option('--json', 'print the result as JSON')
    .addOption(new Option('--markdown', 'print the result as Markdown, for a job summary').conflicts('json'))
    .option('--topic <text>', 'without --benchmark, the topic whose settings are used')
    .option('--slug <slug>', 'that topic, by its folder name')
    .option('-y, --yes', "agree to the topic's commands, if you have not yet")
    .action(async (a: string, b: string | undefined, flags: CompareFlags) =>
      (await import('../compare.js')).compare(a, b, flags),
    );
  withExamples(
    command,
    "pawl compare HEAD --benchmark 'node bench.js' --format time",
    "pawl compare main HEAD --benchmark 'python3 bench.py' --direction lower",
    'pawl compare v1.2 HEAD --setup make --benchmark ./app --format time --set min_gain=2% --strict',
  );
}
