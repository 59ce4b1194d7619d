import { describe } from 'vitest';
import { APIS } from './helpers/apis.js';
import { backEndCases } from './helpers/back-end-cases.js';

describe.each(APIS)('$spec', backEndCases);
