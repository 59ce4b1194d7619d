import type { Command } from 'commander';

export function addSkillCommands(program: Command): void {
  program.command('skill').description('Check and improve agent skills (SKILL.md)');
}
