import { describe } from 'vitest';
import { APIS } from './helpers/apis.js';
import { backEndCases } from './helpers/back-end-cases.js';
import { roundCase } from './helpers/round-case.js';

describe.each(APIS)('$spec', (api) => {
  backEndCases(api);
  roundCase(api);
});
