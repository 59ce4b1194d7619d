export const HOSTS = ['portable', 'claude-code', 'codex', 'openclaw'] as const;
export type Host = (typeof HOSTS)[number];

const PORTABLE = ['name', 'description', 'license', 'compatibility', 'metadata', 'allowed-tools'];

const EXTRA_KEYS: Record<Host, string[]> = {
  portable: [],
  'claude-code': [
    'when_to_use',
    'argument-hint',
    'arguments',
    'disable-model-invocation',
    'user-invocable',
    'disallowed-tools',
    'model',
    'effort',
    'context',
    'agent',
    'background',
    'hooks',
    'paths',
    'shell',
  ],
  codex: [],
  openclaw: [
    'homepage',
    'version',
    'user-invocable',
    'disable-model-invocation',
    'command-dispatch',
    'command-tool',
    'command-arg-mode',
  ],
};

/** The frontmatter keys that a host reads. With no host, those that any of them reads. */
export function knownKeys(host: Host | undefined): string[] {
  return host ? PORTABLE.concat(EXTRA_KEYS[host]) : PORTABLE.concat(...Object.values(EXTRA_KEYS));
}
