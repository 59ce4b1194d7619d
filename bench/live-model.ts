// Tries the openai-compatible agent on a real server and model. docs/benchmarks.md says how to get both.
import { parseArgs } from 'node:util';
import { oneLine } from '../src/system/text.js';
import { context, schemas } from './live-model/calls.js';
import { round, skill } from './live-model/loops.js';
import { startLlama, startRecorder } from './live-model/server.js';
import { isOverflow, POINTS, type Trial, toolResults } from './live-model/trial.js';

const PARTS: Record<string, (trial: Trial) => Promise<void>> = {
  schemas,
  context,
  lean: (trial) => round(trial, 'lean'),
  full: (trial) => round(trial, 'full'),
  skill,
};
const USAGE = `Usage: npm run bench -- live-model --server LLAMA_SERVER --model FILE.gguf [--template FILE.jinja] [PART…]
   or: npm run bench -- live-model --url http://127.0.0.1:8080/v1 --model NAME [PART…]
PART is one of: ${Object.keys(PARTS).join(', ')}. The default is all of them.`;

const flag = { type: 'string' } as const;
const { values, positionals } = parseArgs({
  options: { server: flag, model: flag, template: flag, url: flag },
  allowPositionals: true,
});
const { server, model, template, url } = values;
if (!model || !server === !url || positionals.some((part) => !Object.hasOwn(PARTS, part))) {
  console.error(USAGE);
  process.exit(2);
}
// The handlers for `exit` stop the server and remove the scratch folder.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

const target = server ? await startLlama(server, model, template ? ['--chat-template-file', template] : []) : url;
const { url: recorder, exchanges } = await startRecorder(String(target).replace(/\/+$/, ''));
process.env.OPENAI_BASE_URL = recorder;

const held = new Map<string, boolean>();
const check: Trial['check'] = (point, holds, seen) => {
  held.set(point, holds && held.get(point) !== false);
  console.log(`  ${holds ? 'ok    ' : 'FAILED'} ${seen}`);
};
const rows: string[] = [];
for (const [name, run] of Object.entries(PARTS)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  console.log(name);
  const [first, began] = [exchanges.length, performance.now()];
  const tries: boolean[] = [];
  const agent = `openai-compatible:${server ? 'local' : model}`;
  await run({ agent, check, exchanges: () => exchanges.slice(first), count: (isValid) => tries.push(isValid) });

  const sent = exchanges.slice(first);
  const accepted = sent.filter(({ status }) => status === 200);
  const refused = sent.filter((one) => one.status !== 200 && !isOverflow(one));
  for (const { status, response } of refused)
    check(
      'accepted',
      false,
      `status ${status ?? 'unknown'}: ${oneLine(response?.error?.message ?? 'no message', 300)}`,
    );
  check('accepted', accepted.length > 0, `${accepted.length} requests were accepted`);
  const counts = [sent, accepted, sent.filter(isOverflow), refused, toolResults(sent)].map(({ length }) => length);
  const valid = `${tries.filter(Boolean).length} of ${tries.length}`;
  rows.push(`| ${[name, ...counts, valid, Math.round((performance.now() - began) / 1000)].join(' | ')} |`);
}

console.log('\n| Part | Requests | Accepted | Overflows | Other refusals | Tool calls run | Valid replies | Seconds |');
console.log(`${'|---'.repeat(8)}|\n${rows.join('\n')}\n`);
for (const [point, words] of Object.entries(POINTS))
  console.log(`${words}: ${held.has(point) ? (held.get(point) ? 'yes' : 'NO') : 'not tried'}`);
process.exit([...held.values()].every(Boolean) ? 0 : 1);
