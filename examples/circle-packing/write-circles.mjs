// This is the child process. It writes what pack() returns to file descriptor 3, as JSON.
import { writeFileSync } from 'node:fs';
import { pack } from './pack.mjs';

// JSON would turn NaN and the infinities into null. As text, they can be named when they are refused.
const nameNonFinite = (_, value) => (typeof value === 'number' && !Number.isFinite(value) ? String(value) : value);

writeFileSync(3, JSON.stringify((await pack()) ?? null, nameNonFinite));
process.exit(0);
