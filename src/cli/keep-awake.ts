import { shell, startCompanion } from '../system/process.js';

/**
 * Each program prevents sleep for as long as `cat` runs, and `cat` runs until pawl ends. The versions of systemd-inhibit
 * that can ask for a password have a flag against that, which older ones refuse.
 */
const INHIBITORS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: 'exec caffeinate -i cat',
  linux: `exec systemd-inhibit $(systemd-inhibit --help | grep -o -e --no-ask-password) \
    --what=sleep --who=pawl --why='A long command is running' cat`,
};

/** Keeps the machine from sleeping until pawl ends. Where the system has no way, or refuses, nothing happens. */
export function keepAwake(): void {
  const inhibitor = INHIBITORS[process.platform];
  if (inhibitor && !process.env.PAWL_ALLOW_SLEEP) startCompanion(shell(inhibitor));
}
