// Gives each test file its own home, temporary folder and git configuration, and no keys.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'pawl-test-')));
/** The last ones name the certificates that package managers trust. */
const kept = /^(PATH|CI|LANG|VITEST\w*|NODE_ENV|PYENV_ROOT|SSL_CERT_FILE|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS)$/;
for (const name of Object.keys(process.env)) if (!kept.test(name)) delete process.env[name];
Object.assign(process.env, { HOME: join(scratch, 'home'), TMPDIR: join(scratch, 'tmp'), GIT_CONFIG_NOSYSTEM: '1' });
// No test may ask the real system to stay awake.
process.env.PAWL_ALLOW_SLEEP = '1';
for (const name of ['home', 'tmp']) mkdirSync(join(scratch, name));

afterAll(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
