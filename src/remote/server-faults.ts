import { oneLine } from '../system/text.js';

// Which Redis servers cannot carry the queue. No wait mends these faults, so each one ends the command.

/** The fields of Redis's answer to INFO. */
type ServerInfo = Record<string, string | undefined>;

const CLUSTER = 'it runs in cluster mode, which pawl does not support. Use a Redis with `cluster-enabled no`.';
const ACL_RULES = '~pawl:* &pawl:* +@all -@dangerous +info';
/** The oldest that BullMQ supports. */
const OLDEST_VERSION = 5;

export function parseInfo(text: string): ServerInfo {
  return Object.fromEntries([...text.matchAll(/^(\w+):(.*)/gm)].map(([, name, value]) => [name, value]));
}

export function serverFault(info: ServerInfo): string | undefined {
  // Valkey has its own name for the field.
  const mode = info.redis_mode ?? info.server_mode;
  if (mode === 'cluster') return CLUSTER;
  if (mode === 'sentinel') return 'it is a Sentinel, which pawl does not support. Give the URL of the primary itself.';
  if (!(Number.parseInt(info.redis_version ?? '', 10) < OLDEST_VERSION)) return undefined;
  return `it is Redis ${info.redis_version}. Use version ${OLDEST_VERSION} or later.`;
}

/** The fault that the error of a command shows. Undefined if the command may succeed later. */
export function replyFault(command: string, reply: string): string | undefined {
  // A proxy may hide that a cluster stands behind it.
  if (/^(CROSSSLOT|MOVED|CLUSTERDOWN) /.test(reply)) return CLUSTER;
  if (/^NOPERM |ACL failure in script|user executing the script can't/.test(reply)) {
    return `its ACL denies ${command.toUpperCase()} (${oneLine(reply, 120)}). Log in as a user with the rules \`${ACL_RULES}\`.`;
  }
  if (!reply.startsWith('ERR unknown command')) return undefined;
  return `it has no command ${command.toUpperCase()}, which pawl needs. Use a Redis that does not rename or disable it.`;
}

export function evictionWarning({ maxmemory_policy: policy }: ServerInfo, shown: string): string | undefined {
  if (!policy || policy === 'noeviction') return undefined;
  return `Redis at ${shown} has the eviction policy ${oneLine(policy)}, so it may drop jobs and bundles when it is full. Set \`maxmemory-policy noeviction\`.`;
}

/** In bytes. With no limit of its own, Redis grows until its machine is out of memory. */
export function memoryLimit(info: ServerInfo): number {
  return Number(info.maxmemory) || Number(info.total_system_memory) || Number.POSITIVE_INFINITY;
}

export function isOutOfMemory(reply: string): boolean {
  return reply.includes('OOM command not allowed');
}
