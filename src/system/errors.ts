/** A failure that a user can cause and mend. The message says what arrived, what was expected and what to do. */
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

/** The `code` of a Node system error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const REMEDIES: Record<string, string> = {
  ENOSPC: 'The disk is full. Free some space (`pawl clean` frees worktrees and caches), then run the command again.',
  EDQUOT: 'The disk quota is used up. Free some space, then run the command again.',
  EROFS: 'The file system is read-only. Make it writable, then run the command again.',
  EACCES: 'Permission was denied. Correct the owner or mode of that path, then run the command again.',
  EPERM: 'The operation is not permitted. Correct the owner or mode of that path, then run the command again.',
  EMFILE: 'Too many files are open. Raise the limit (`ulimit -n`), then run the command again.',
  ENOENT: 'That path does not exist. Check its spelling.',
  EISDIR: 'That path is a folder, and a file was expected.',
  ENOTDIR: 'Part of that path is a file, and a folder was expected.',
  EEXIST: 'Something else is already at that path. Move it away, then run the command again.',
  ELOOP: 'That path is a loop of symbolic links. Mend the link.',
  ENAMETOOLONG: 'That path is too long for this file system. Use a shorter one.',
};

/** The error as a user should read it, or undefined for what can only be a bug in pawl. */
export function asPawlError(error: unknown, path?: string): PawlError | undefined {
  if (error instanceof PawlError) return error;
  const remedy = REMEDIES[errorCode(error) ?? ''];
  if (remedy === undefined) return undefined;
  return new PawlError(`${path ? `Cannot write ${path}: ` : ''}${messageOf(error)}\n${remedy}`, { cause: error });
}

/** Whether a failure of pawl's or of git's came from a disk that is full or read-only. */
export function isDiskFault(error: Error): boolean {
  return /ENOSPC|EDQUOT|EROFS|No space left|quota exceeded|Read-only file system/i.test(error.message);
}
