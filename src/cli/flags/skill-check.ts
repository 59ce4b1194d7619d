import { type Command, InvalidArgumentError, Option } from 'commander';
import { closest, distance } from 'fastest-levenshtein';
import { HOSTS } from '../../skill/check/hosts.js';
import { RULES } from '../../skill/check/rules.js';
import { collect, withExamples } from '../flag-values.js';
import type { CheckFlags } from '../skill/check.js';

export function addCheckCommand(skill: Command): void {
  const command = skill
    .command('check')
    .description('Find defects in skills and instruction files, with no model. Exits 1 if there is an error')
    .argument('<path...>', "a skill's folder, its SKILL.md, a folder of skills, or a file such as AGENTS.md")
    .addOption(new Option('--host <host>', 'judge by the rules of one host').choices(HOSTS))
    .addOption(
      new Option('--format <format>', 'how to print the findings').choices(['text', 'json', 'sarif']).default('text'),
    )
    .addOption(new Option('--json', 'the same as --format json'))
    .option('--ignore <rule>', 'leave out the findings of this rule (may be repeated)', collectRule)
    .option('--baseline <file>', 'leave out the findings in this file, which an earlier check --json printed')
    .option('--strict', 'exit 1 on a warning too')
    .option('--fix', 'apply the repairs that are certain, each with a backup and a receipt')
    .option('--state-root <folder>', 'where --fix keeps backups and receipts (default: the nearest .state)')
    .action(async (paths: string[], flags: CheckFlags) => (await import('../skill/check.js')).check(paths, flags));
  withExamples(
    command,
    'pawl skill check my-skill',
    'pawl skill check ~/.claude/skills --host claude-code --fix',
    'pawl skill check . --format sarif > skills.sarif',
    'pawl skill check . --strict --ignore body-too-long --baseline known.json',
  );
}

function collectRule(rule: string, earlier?: string[]): string[] {
  const rules = Object.keys(RULES);
  if (rules.includes(rule)) return collect(rule, earlier);
  const nearest = closest(rule, rules);
  const guess = distance(rule, nearest) <= 3 ? ` Did you mean ${nearest}?` : '';
  throw new InvalidArgumentError(`There is no such rule.${guess} Give one of: ${rules.join(', ')}.`);
}
