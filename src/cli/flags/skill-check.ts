import { type Command, Option } from 'commander';
import { HOSTS } from '../../skill/check/hosts.js';
import { withExamples } from '../flag-values.js';
import type { CheckFlags } from '../skill/check.js';

export function addCheckCommand(skill: Command): void {
  const command = skill
    .command('check')
    .description('Find defects in skills, with no model. Exits 1 if there is an error')
    .argument('<path...>', "a skill's folder, its SKILL.md, or a folder of skills")
    .addOption(new Option('--host <host>', 'judge by the rules of one host').choices(HOSTS))
    .addOption(
      new Option('--format <format>', 'how to print the findings').choices(['text', 'json', 'sarif']).default('text'),
    )
    .addOption(new Option('--json', 'the same as --format json'))
    .option('--fix', 'apply the repairs that are certain, each with a backup and a receipt')
    .option('--state-root <folder>', 'where --fix keeps backups and receipts (default: the nearest .state)')
    .action(async (paths: string[], flags: CheckFlags) => (await import('../skill/check.js')).check(paths, flags));
  withExamples(
    command,
    'pawl skill check my-skill',
    'pawl skill check ~/.claude/skills --host claude-code --fix',
    'pawl skill check . --format sarif > skills.sarif',
  );
}
