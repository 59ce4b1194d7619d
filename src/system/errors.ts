/** A failure that a user can cause and fix. The message says what arrived, what was expected and what to do. */
export class PawlError extends Error {
  override readonly name: string = 'PawlError';
  /** The command's exit code. */
  readonly exitCode: 1 | 2 = 1;
}

/** Wrong usage, or an input file that is not valid. */
export class UsageError extends PawlError {
  override readonly name = 'UsageError';
  override readonly exitCode = 2;
}

/** Each way into pawl calls this first. `scripts/install.mjs`, which runs before any build, has the same refusal. */
export function refuseWindows(): void {
  if (process.platform !== 'win32') return;
  throw new PawlError(
    'Windows is not supported. Use WSL 2: run `wsl --install`, then install Node, git and pawl inside it, and keep your repository there too.',
  );
}

/** The `code` of a Node system error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export const DISK_FULL =
  'The disk is full. Free some space (`pawl clean` frees worktrees and caches), then run the command again.';

const REMEDIES: Record<string, string> = {
  ENOSPC: DISK_FULL,
  EFBIG: 'A file has reached the largest size allowed. Raise the limit (`ulimit -f`), then run the command again.',
  EIO: 'The disk reported a fault. Check it, then run the command again.',
  ESTALE: 'The network file system lost that file. Mount it again, then run the command again.',
  EBUSY: 'That path is in use or is a mount point. Free it, then run the command again.',
  ENOMEM: 'The machine is out of memory. Free some, then run the command again.',
  EAGAIN: 'The machine allows no more processes. End some or raise `ulimit -u`, then run the command again.',
  ENFILE: 'The machine has too many files open. Close some programs, then run the command again.',
  EDQUOT: 'The disk quota is used up. Free some space, then run the command again.',
  EROFS: 'The file system is read-only. Make it writable, then run the command again.',
  EACCES: 'Permission was denied. Correct the owner or mode of that path, then run the command again.',
  EPERM: 'The operation is not permitted. Correct the owner or mode of that path, then run the command again.',
  EMFILE: 'Too many files are open. Raise the limit (`ulimit -n`), then run the command again.',
  ENOENT: 'That path does not exist. Check its spelling.',
  EISDIR: 'That path is a folder, and a file was expected.',
  ENOTDIR: 'Part of that path is a file, and a folder was expected.',
  EEXIST: 'Something else is already at that path. Move it away, then run the command again.',
  ELOOP: 'That path is a loop of symbolic links. Fix the link.',
  ENAMETOOLONG: 'That path is too long for this file system. Use a shorter one.',
};

/** The error in a form for the user to read. Undefined if it can only be a bug in pawl. */
export function asPawlError(error: unknown, path?: string): PawlError | undefined {
  if (error instanceof PawlError) return error;
  const remedy = REMEDIES[errorCode(error) ?? ''];
  if (remedy === undefined) return undefined;
  return new PawlError(`${path ? `Cannot write ${path}: ` : ''}${messageOf(error)}\n${remedy}`, { cause: error });
}

/** Failures of pawl or git that the machine caused, so that the same step can succeed later. */
const MACHINE_FAILURE =
  /\bE(NOSPC|DQUOT|ROFS|FBIG|IO|NOMEM|AGAIN|[MN]FILE)\b|The disk is full|Read-only file system|Input\/output error|Cannot allocate memory|insufficient permission for adding|Unable to create '.*\.lock'|git was ended by/i;

/** The message of a failure that need not end the run. Rethrows a bug in pawl, or a failure of the machine. */
export function messageOrRethrow(error: unknown): string {
  const known = asPawlError(error);
  if (!known || MACHINE_FAILURE.test(known.message)) throw error;
  return known.message;
}
