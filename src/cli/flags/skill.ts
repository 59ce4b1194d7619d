import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULTS, LAYERS, type Layer } from '../../skill/defaults.js';
import { collect, positiveInteger, withExamples } from '../flag-values.js';
import { withAgentFlags } from '../skill/agent-flags.js';
import { addCheckCommand } from './skill-check.js';
import { addEvidenceCommands } from './skill-evidence.js';

const PATH = "a skill's folder, its SKILL.md, a folder of skills, or a file such as AGENTS.md";
const SOURCE = 'a feedback.jsonl, a memory file or notes; may be repeated';
const UNPROVEN = 'also keep a low-risk edit that no task has proven';

export function addSkillCommands(program: Command): void {
  const skill = program.command('skill').description('Check and improve agent skills and instruction files');
  addCheckCommand(skill);
  addImprove(skill);
  addReview(skill);
  addHistory(skill);
  addRollback(skill);
  addPropose(skill);
  addScore(skill);
  addEvidenceCommands(skill);
  addExecute(skill);
  addGate(skill);
  withExamples(skill, 'pawl skill check my-skill', 'pawl skill improve my-skill --agent claude');
}

function declare(skill: Command, name: string, description: string, ...examples: string[]): Command {
  const command = skill.command(name).description(description);
  withExamples(command, ...examples.map((example) => `pawl skill ${name} ${example}`));
  return command.option('--state-root <folder>', "where pawl's records and backups go (default: the nearest .state)");
}

/** Adds the flags of a command that writes one file and prints its path. */
function withStageFlags(command: Command, output: string, failure: string): Command {
  return command
    .option('-o, --output <path>', `${output} (default: under the state root)`)
    .option('--strict', `exit 1 if ${failure}`);
}

function addImprove(skill: Command): void {
  const { maxIterations, maxRetries, plateauWindow } = DEFAULTS;
  const command = declare(
    skill,
    'improve',
    "Repair a skill, then try a model's edits and keep those that tasks prove",
    'my-skill',
    'my-skill --agent claude --max-cost 5',
    'AGENTS.md --agent claude:opus --role-agent skill_task=claude:haiku',
    '~/.claude/skills --agent codex --source feedback.jsonl --yes',
  )
    .argument('[path...]', PATH)
    .option('--target <path>', 'the same as a path', collect)
    .option('--task-suite <file>', "the tasks that prove an edit (default: the suite in the skill's folder)")
    .option('--source <file>', SOURCE, collect)
    .option('--max-iterations <count>', 'each keeps at most one edit', wholeNumber, maxIterations)
    .option('--max-retries <count>', 'further proposals after a failure, per iteration', wholeNumber, maxRetries)
    .option('--plateau-window <count>', 'stop when so many iterations keep nothing', positiveInteger, plateauWindow)
    .option('--allow-unproven', UNPROVEN)
    .option('--dry-run', 'show the repairs, and with --agent an estimate; write nothing and call no model')
    .option('--json', 'print the result as JSON')
    .addOption(new Option('--auto').hideHelp())
    .option('--strict', 'exit 1 if an edit was not kept, or check still finds an error');
  withAgentFlags(command).action(async (paths, flags) =>
    (await import('../skill/improve.js')).improveCommand(paths, flags),
  );
}

function addReview(skill: Command): void {
  const examples = ['--list', '--complete 3fa9c2d1 --decision approve'];
  declare(skill, 'review', 'Decide on the edits that wait for a person', ...examples)
    .argument('[path]', 'a folder at or below the state root', '.')
    .option('--list', 'list the waiting edits (the default)')
    .option('--show <id>', 'print the diff and the evidence of one')
    .addOption(new Option('--complete <id>', 'the edit to decide on').conflicts(['list', 'show']))
    .addOption(new Option('--decision <decision>', 'approving applies the edit').choices(['approve', 'reject']))
    .option('--reason <text>', 'kept in the history, and shown to the proposer')
    .option('--json', 'print JSON')
    .action(async (path, flags) => (await import('../skill/review.js')).reviewCommand(path, flags));
}

function addHistory(skill: Command): void {
  declare(skill, 'history', 'Show every change to a skill, with its evidence and how to undo it', 'my-skill --diff')
    .argument('<path>', PATH)
    .option('--diff', 'also show each diff')
    .option('--html', 'write it as one page, and print its path')
    .option('-o, --output <file>', 'for --html (default: history.html in the state root)')
    .option('--json', 'print JSON')
    .action(async (path, flags) => (await import('../skill/history.js')).historyCommand(path, flags));
}

function addRollback(skill: Command): void {
  declare(skill, 'rollback', 'Undo an edit, byte for byte. Prints JSON', '--receipt result.json --dry-run')
    .requiredOption('--receipt <path>', 'a result, a gate receipt, a rollback_pointer, or a folder of results')
    .option('--dry-run', 'show what would be restored')
    .option('--force', 'go on despite later changes or a damaged backup; what is replaced is backed up')
    .addOption(new Option('--execute').hideHelp())
    .action(async (flags) => (await import('../skill/rollback.js')).rollbackCommand(flags));
}

function addPropose(skill: Command): void {
  const command = declare(
    skill,
    'propose',
    "List candidate edits, from check's findings and from a model",
    '--target my-skill --output candidates.json',
    '--target my-skill --agent claude --trace gate.json --source feedback.jsonl',
  )
    .requiredOption('--target <path>', PATH)
    .option('--trace <file>', 'a trace or gate receipt of a failed edit; may be repeated', collect)
    .option('--source <file>', SOURCE, collect)
    .option('--max-candidates <count>', 'the most to list', positiveInteger, DEFAULTS.maxCandidates)
    .option('--run-id <id>', 'names the run (default: by the time)');
  withStageFlags(command, 'candidates.json, or a folder for a tree of skills', 'there is no candidate');
  withAgentFlags(command).action(async (flags) => (await import('../skill/propose.js')).proposeCommand(flags));
}

function addScore(skill: Command): void {
  const command = declare(skill, 'score', 'Try each candidate in memory and recommend', '--input candidates.json')
    .requiredOption('--input <file>', 'what propose wrote')
    .option('--panel', 'also ask four model reviewers; needs --agent');
  withStageFlags(command, 'ranking.json', 'no candidate is accepted');
  withAgentFlags(command).action(async (flags) => (await import('../skill/score.js')).scoreCommand(flags));
}

function addExecute(skill: Command): void {
  const command = declare(
    skill,
    'execute',
    'Apply a candidate, with a backup and a receipt',
    '--input ranking.json --candidate-id C001 --output result.json',
    '--input ranking.json --all --dry-run',
  )
    .requiredOption('--input <file>', 'what score wrote')
    .option('--candidate-id <id>', 'may be repeated', collect)
    .addOption(new Option('--all', 'every accepted candidate').conflicts('candidateId'))
    .option('--dry-run', 'write the result and leave the skill alone')
    .option('--force', 'also apply a candidate that was not accepted');
  withStageFlags(command, 'result.json, or a folder for several', 'an edit changes nothing').action(async (flags) =>
    (await import('../skill/execute.js')).executeCommand(flags),
  );
}

function addGate(skill: Command): void {
  const example = '--ranking ranking.json --execution result.json --evaluation evaluation.json';
  const command = declare(skill, 'gate', 'Keep an applied edit, queue it for a person, or revert it', example)
    .requiredOption('--ranking <file>', 'what score wrote')
    .requiredOption('--execution <file>', 'what execute wrote')
    .option('--evaluation <file>', 'what evaluate wrote')
    .option('--layers <names>', `some of ${LAYERS.join(',')}`, layerList)
    .option('--allow-unproven', UNPROVEN);
  withStageFlags(command, "the gate's receipt", 'the edit is not kept').action(async (flags) =>
    (await import('../skill/gate.js')).gateCommand(flags),
  );
}

function wholeNumber(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError('Give a whole number from 0.');
  return Number(value);
}

function layerList(value: string): Layer[] {
  return value.split(',').map((name) => {
    const layer = LAYERS.find((known) => known === name.trim().toLowerCase());
    if (!layer) throw new InvalidArgumentError(`"${name}" is no layer. Give some of ${LAYERS.join(',')}.`);
    return layer;
  });
}
