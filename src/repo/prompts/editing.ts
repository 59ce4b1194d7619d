// What every editing role is told.
import { duration } from '../../system/text.js';
import { type Briefing, bullets } from './briefing.js';

/** With less time than this many runs of the benchmark, an agent has none to spare for one. */
const LEAST_RUNS = 4;

export function editingRules(briefing: Briefing): string {
  const { settings } = briefing;
  return bullets([
    'Edit files in the working folder only. Install nothing, and stay offline.',
    settings.shared_paths.length > 0 &&
      `Leave ${settings.shared_paths.join(', ')} as they are: your change is measured with the user's versions of them.`,
    settings.setup_command &&
      `The harness prepares its own checkouts with \`${settings.setup_command}\`. That has not been run here; run only the parts that build.`,
    tryRule(briefing),
    'Whatever is in the files when you finish, or when your time runs out, is measured. So keep your best working version there, and try risky things on a copy in `.pawl/`, which is no part of the change. End well before the limit: without your reply, your notes are lost.',
    'If you find nothing that a maintainer would want, change nothing, and say why in your notes. That is a useful result.',
    'Remove scratch files: everything that differs and is not git-ignored becomes the attempt, committed or not. This repository is yours alone, so use git as you like, but leave nothing in the stash.',
  ]);
}

function tryRule({ settings, hasProbes, benchmarkSeconds: seconds = 0 }: Briefing): string {
  const checks = [
    'the seals',
    settings.guard_command && `\`${settings.guard_command}\``,
    settings.same_output_command && 'the outputs',
    hasProbes && "earlier auditors' probes",
  ].filter(Boolean);
  const what = `\`.pawl/try\` checks a clean copy of your edit (${checks.join(', ')}), and prints its score beside the best so far. It decides nothing.`;
  const run = `One run of the benchmark takes ${duration(seconds)}`;
  if (seconds * LEAST_RUNS > settings.agent_timeout_s)
    return `${what} ${run}, which is too long for you, so use \`.pawl/try --no-benchmark\`, and mend what it finds.`;
  return seconds < 60
    ? `${what} Iterate with it: edit, try, look at what still limits the score, and improve, for as long as that pays. A first version is seldom the best. ${run}, and \`--no-benchmark\` leaves that out.`
    : `${what} ${run}, so try only the few versions that your time allows, and leave the best. \`--no-benchmark\` runs the checks alone.`;
}

export function noteFields({ settings }: Briefing): (string | false)[] {
  return [
    "`commit_message`: for the project's maintainers, in the style of their own `git log`. An imperative subject of at most 65 characters, a blank line, and a short paragraph on what was costly and why the new code gives the same results. Describe the whole change as it stands, with no figures and no word of this loop: the harness adds what it measures",
    '`notes`: for the agents after you, who see nothing else of your work. First what to try next, then what you learnt: what you tried, the figures, and the dead ends. Your scratch files are not kept, so describe any script that is worth writing again',
    settings.follow_ups &&
      '`unfinished`: true if this line of work has clearly more to give, even if it is worse so far. An agent then carries on from your files in the next round. Otherwise false',
  ];
}
