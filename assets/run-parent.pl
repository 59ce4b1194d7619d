# The parent of each command that pawl measures; see src/measure/local/run-parent.ts. It uses only what every Perl has.
# Arguments: NAME=VALUE options, then `--`, then the command. Names that start with `sys_` hold system call numbers.
use strict;

my %option;
while ((my $word = shift @ARGV) ne '--') { my ($name, $value) = split /=/, $word, 2; $option{$name} = $value }
delete $ENV{PERL_BADLANG};
my %figure;

sub now {
  my $time = "\0" x 16;
  syscall $option{sys_clock} + 0, 1, $time;
  my ($seconds, $nanoseconds) = unpack 'q q', $time;
  return $seconds + $nanoseconds / 1e9;
}
sub pause { select undef, undef, undef, $_[0] }
sub contents { open my $in, '<', $_[0] or return ''; sysread $in, my $text, 65536; return $text // '' }
sub entries { opendir my $folder, $_[0] or return (); return grep /^\d/, readdir $folder }
sub announce { open my $out, '>', "$option{meet}/$_[0]-$option{side}" }
sub other_has { return -e "$option{meet}/$_[0]-" . (1 - $option{side}) }

# Moves to the core that both sides choose from the seed, and waits there for the other side.
sub meet {
  my $mask = "\0" x 128;
  syscall($option{sys_getaffinity} + 0, 0, 128, $mask) > 0 or return 0;
  my @cores = grep { vec $mask, $_, 1 } 0 .. 1023;
  $mask = "\0" x 128;
  vec($mask, $cores[$option{seed} % @cores], 1) = 1;
  syscall($option{sys_setaffinity} + 0, 0, 128, $mask) == 0 or return 0;
  announce('ready');
  my $deadline = now() + 30;
  pause(0.0005) until other_has('ready') or other_has('gone') or now() > $deadline;
  return other_has('ready') ? 1 : 0;
}

# For each thread of the command: its process, whether it wants a core, and the CPU time that it has had.
sub threads {
  my @found;
  my @processes = split ' ', contents("/proc/$$/task/$$/children");
  while (my $process = shift @processes) {
    for my $thread (entries("/proc/$process/task")) {
      my $path = "/proc/$process/task/$thread";
      push @processes, split ' ', contents("$path/children");
      my $runnable = contents("$path/stat") =~ /\) R [^)]*$/ ? 1 : 0;
      push @found, { id => $thread, process => $process, runnable => $runnable, cpu => (contents("$path/schedstat") + 0) / 1e9 };
    }
  }
  return @found;
}

# The CPU time of what the command left running, such as a server. getrusage counts only processes that have ended.
sub cpu_left_running {
  my %processes = map { $_->{process} => 1 } threads();
  my $ticks = 0;
  for my $process (keys %processes) {
    my @fields = split ' ', contents("/proc/$process/stat") =~ s/.*\) //sr;
    $ticks += $_ for @fields[11 .. 14];
  }
  return $ticks / 100;
}

sub holds_gpu {
  return grep { readlink("/proc/$_[0]/fd/$_") =~ m{^/dev/(nvidia|kfd|dxg|dri/|accel/)} } entries("/proc/$_[0]/fd");
}

# Within a short window, all CPU time but the busiest thread's could have been spent on other cores. Threads that only
# took turns do not count, so the figure is limited by the share of the window in which several wanted a core.
sub parallel_seconds {
  my ($crowded_share, @used) = @_;
  my ($total, $most) = (0, 0);
  for my $seconds (@used) { $total += $seconds; $most = $seconds if $seconds > $most }
  my ($beside, $limit) = ($total - $most, $total * $crowded_share);
  return $beside < $limit ? $beside : $limit;
}

# Samples the threads until the command ends. A thread that only waits for a busy core counts as runnable, so the
# figures do not depend on the machine's load.
sub watch {
  my ($child, $began) = @_;
  my (%cpu_before, %used, $samples, $crowded);
  my ($last, $window) = ($began, $began);
  @figure{qw(blocked parallel gpu)} = (0, 0, 0);
  while (1) {
    pause(0.002 + ($last - $began) / 500);
    my @threads = threads();
    while ((my $ended = waitpid(-1, 1)) > 0) {
      next if $ended != $child;
      $figure{parallel} += parallel_seconds($crowded / $samples, values %used) if $samples;
      return $?;
    }
    my $runnable = grep { $_->{runnable} } @threads;
    # A scan can miss the handover from one process to the next, so look again.
    $runnable ||= grep { $_->{runnable} } threads();
    my $time = now();
    $figure{blocked} += $time - $last unless $runnable;
    $last = $time;
    $samples++;
    $crowded++ if $runnable > 1;
    # CPU time is noted at each sample, because a thread may end before the window does.
    for my $thread (@threads) {
      my $more = $thread->{cpu} - $cpu_before{ $thread->{id} };
      next if $more <= 0;
      $cpu_before{ $thread->{id} } = $thread->{cpu};
      $used{ $thread->{id} } += $more;
    }
    next if $time - $window < 0.04;
    $figure{parallel} += parallel_seconds($crowded / $samples, values %used);
    $figure{gpu} ||= grep { $_->{id} == $_->{process} and holds_gpu($_->{id}) } @threads;
    ($window, $samples, $crowded, %used) = ($time, 0, 0);
  }
}

my $on_linux = $option{sys_clock};
# Orphans then become this process's children, so that their CPU time counts too.
syscall $option{sys_prctl} + 0, 36, 1, 0, 0, 0 if $on_linux;
my $launched = $on_linux && now();
$figure{together} = meet() if $option{meet};
my $began = $on_linux && now();
my $child = fork // die "fork: $!\n";
exec @ARGV or exit 127 unless $child;

# Outlive a SIGTERM, so that the command has time to clean up.
$SIG{TERM} = 'IGNORE';
my $status;
if ($option{watch} and -e "/proc/$$/task/$$/children" and -e "/proc/$$/schedstat") {
  $status = watch($child, $began);
} else {
  # Orphans are reaped as they end, since a command may wait for one to be gone.
  1 until (wait() =~ /^($child|-1)$/);
  $status = $?;
}
$figure{wall} = now() - $began if $on_linux;
1 while waitpid(-1, 1) > 0;

my $usage = "\0" x 256;
unlink $option{file};
if (syscall($option{sys_getrusage} + 0, -1, $usage) == 0 and open my $out, '>', $option{file}) {
  my ($user, $user_micro, $system, $system_micro, $peak) = unpack 'q l x4 q l x4 q', $usage;
  @figure{qw(cpu peak)} = ($user + $system + ($user_micro + $system_micro) / 1e6 + cpu_left_running(), $peak);
  print $out map { "$_ $figure{$_}\n" } keys %figure;
  close $out;
}
$SIG{TERM} = 'DEFAULT';

# The other side would speed up with the core to itself, so keep it busy.
if ($figure{together}) {
  announce('done');
  1 until other_has('done') or other_has('gone') or now() > $launched + $option{limit} or not -d $option{meet};
}
kill $status & 127, $$ if $status & 127;
exit($status & 127 ? 128 + ($status & 127) : $status >> 8);
