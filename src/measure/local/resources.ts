// Reads a run's CPU time and peak memory. Only a parent process can ask the kernel for them, and Node has no call for
// that. Seen from outside the sandbox they are the sandbox's own. So a few lines of Perl start the command, inside it.
import { lstatSync, readFileSync } from 'node:fs';
import { ifPresent } from '../../system/files.js';
import { findProgram } from '../../system/process.js';
import type { Resources } from '../runner.js';

/** The number of the system call getrusage(2). */
const GETRUSAGE: Record<string, number | undefined> = {
  'linux x64': 98,
  'linux arm64': 165,
  'darwin x64': 117,
  'darwin arm64': 117,
};

/** It outlives a SIGTERM, so that the command has time to clean up, and then ends in the same way as the command. */
const PARENT = `
my ($call, $file) = splice @ARGV, 0, 2;
delete $ENV{PERL_BADLANG};
my $pid = fork // die "fork: $!\\n";
exec @ARGV or exit 127 unless $pid;
$SIG{TERM} = 'IGNORE';
waitpid $pid, 0;
my ($status, $usage) = ($?, "\\0" x 256);
unlink $file;
if (syscall($call + 0, -1, $usage) == 0 and open my $out, '>', $file) {
  print $out join ' ', unpack 'q l x4 q l x4 q', $usage;
  close $out;
}
$SIG{TERM} = 'DEFAULT';
kill $status & 127, $$ if $status & 127;
exit($status & 127 ? 128 + ($status & 127) : $status >> 8);
`;

/** The command line that runs `argv` and then writes what it used to `file`. It is `argv` itself where that cannot be done. */
export function recordingResources(argv: string[], file: string): string[] {
  const [perl, call] = [findProgram('perl'), GETRUSAGE[`${process.platform} ${process.arch}`]];
  // Without PERL_BADLANG, Perl would warn of a locale that is not installed.
  return perl && call ? ['/usr/bin/env', 'PERL_BADLANG=0', perl, '-e', PARENT, String(call), file, ...argv] : argv;
}

export function readResources(file: string): Resources {
  const text = ifPresent(() => lstatSync(file))?.isFile() ? readFileSync(file, 'utf8') : '';
  if (!/^\d+( \d+){4}$/.test(text)) return {};
  const [userSeconds = 0, userMicros = 0, systemSeconds = 0, systemMicros = 0, peak = 0] = text.split(' ').map(Number);
  const peakBytes = process.platform === 'darwin' ? peak : peak * 1024;
  return {
    cpu_seconds: ((userSeconds + systemSeconds) * 1e6 + userMicros + systemMicros) / 1e6,
    peak_mb: Math.round((peakBytes / 2 ** 20) * 10) / 10,
  };
}
