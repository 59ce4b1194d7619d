import { describe } from 'vitest';
import { APIS } from './helpers/apis.js';
import { backEndCases } from './helpers/back-end-cases.js';
import { doctorCase } from './helpers/doctor-case.js';
import { providerCases } from './helpers/provider-cases.js';
import { pythonPathCase } from './helpers/python-path-case.js';
import { roundCase } from './helpers/round-case.js';
import { skillCases } from './helpers/skill-cases.js';

describe.each(APIS)('$spec', (api) => {
  backEndCases(api);
  providerCases(api);
  doctorCase(api);
  roundCase(api);
  skillCases(api);
  pythonPathCase(api);
});
