import type { Command } from 'commander';
import { collect, positiveInteger, withExamples } from '../flag-values.js';
import { withAgentFlags } from '../skill/agent-flags.js';

const STATE_ROOT = ['--state-root <folder>', 'where pawl keeps its files (default: the nearest .state)'] as const;
const PARALLEL = ['--parallel <count>', 'the most trials at once', positiveInteger, 4] as const;

/** The commands that gather evidence about a skill: from tasks, and from real use. */
export function addEvidenceCommands(skill: Command): void {
  const evaluate = skill
    .command('evaluate')
    .description('Compare two versions of a skill on a task suite, or run a skill as it is')
    .option('--input <file>', 'a ranking.json or candidates.json')
    .option('--candidate-id <id>', 'the edit to run')
    .option('--standalone', 'run the skill as it is')
    .option('--skill-path <path>', 'the skill or instruction file, for --standalone or --against')
    .option('--against <ref-or-folder>', 'judge the working copy against that version')
    .option('--task-suite <file>', "a task_suite.yaml, evals.json or trigger list (default: the skill's own)")
    .option(
      '--repeats <count>',
      'trials of each task on each side, before any are added (default: 3, after a screen)',
      positiveInteger,
    )
    .option('--pass-k <k>', 'also report the share of tasks that pass in k tries', positiveInteger)
    .option(...PARALLEL)
    .option('--markdown', 'print the result as Markdown, in place of its path')
    .option('--strict', 'exit 1 unless the verdict is pass')
    .option('-o, --output <file>', 'where to write the evaluation (default: under the state root)')
    .option(...STATE_ROOT);
  withExamples(
    withAgentFlags(evaluate),
    'pawl skill evaluate --standalone --skill-path my-skill --agent claude',
    'pawl skill evaluate --input ranking.json --candidate-id C001 --agent claude',
    'pawl skill evaluate --skill-path AGENTS.md --against main --agent claude --markdown',
  ).action(async (flags) => (await import('../skill/evaluate.js')).evaluate(flags));

  const suite = skill
    .command('suite')
    .description('Draft a task suite from a skill and its feedback')
    .argument('<path>', "the skill's folder, its SKILL.md, or a file such as AGENTS.md")
    .option('--tasks <count>', 'how many tasks to ask for', positiveInteger, 12)
    .option('--source <file>', "feedback or notes; may be repeated (default: the state root's feedback.jsonl)", collect)
    .option(...PARALLEL)
    .option('-o, --output <file>', "a new file (default: task_suite.yaml in the skill's folder)")
    .option(...STATE_ROOT);
  withExamples(withAgentFlags(suite), 'pawl skill suite my-skill --agent claude').action(async (path, flags) =>
    (await import('../skill/suite.js')).suite(path, flags),
  );

  const feedback = skill
    .command('feedback')
    .description('Find where users corrected a skill, in Claude Code and Codex transcripts')
    .option('--session-dir <folder>', "transcripts; may be repeated (default: both programs' own folders)", collect)
    .option('--since <when>', 'a date such as 2026-03-01, or an age such as 30d')
    .option('--skill-filter <name>', 'only this skill; may be repeated', collect)
    .option('--no-snippets', "store none of the user's words")
    .option('--overwrite', 'replace the file, rather than add to it')
    .option('-o, --output <file>', 'the file to add to (default: feedback.jsonl under the state root)')
    .option('--json', 'print the counts and rates as JSON, in place of the path')
    .option(...STATE_ROOT);
  withExamples(feedback, 'pawl skill feedback --since 30d --output feedback.jsonl').action(async (flags) =>
    (await import('../skill/feedback.js')).feedback(flags),
  );
}
