import { maskSecrets } from '../../system/environment.js';

/** Only formats with a prefix that names the issuer. Guessing from a variable's name would flag every example. */
const FORMATS: [kind: string, pattern: RegExp][] = [
  ['an AWS access key', /(?:AKIA|ASIA)[A-Z0-9]{16}\b/],
  ['a GitHub token', /gh[pousr]_[A-Za-z0-9]{36,255}|github_pat_\w{40,255}/],
  ['a GitLab token', /glpat-[\w-]{20,255}/],
  ['an Anthropic key', /sk-ant-[\w-]{24,255}/],
  ['an API key', /sk-(?:proj|svcacct|admin|or-v1)-[\w-]{24,255}|sk-[A-Za-z0-9]{32,255}/],
  ['a Google API key', /AIza[\w-]{35}/],
  ['a Slack token', /xox[abeprs]-\d[A-Za-z0-9-]{20,255}|hooks\.slack\.com\/services\/T\w{8,12}\/B\w{8,12}\/\w{24}/],
  ['a Stripe key', /[rs]k_live_[A-Za-z0-9]{20,255}/],
  ['an npm token', /npm_[A-Za-z0-9]{36}\b/],
  ['a PyPI token', /pypi-AgE[\w-]{50,500}/],
  ['a Hugging Face token', /hf_[A-Za-z0-9]{34}\b/],
];

const TOKEN = `\\b(?:${FORMATS.map(([, pattern]) => `(${pattern.source})`).join('|')})`;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n){1,40}[A-Za-z0-9+/]{40,100}/;
const SECRET = new RegExp(`${TOKEN}|${PRIVATE_KEY.source}`, 'g');
const PLACEHOLDER = /example|your[_-]|placeholder|redacted|x{6}|0{8}|\*{3}/i;

/** Each secret in the text, except placeholders such as `ghp_xxxx…`. */
export function* secretsIn(text: string): Generator<{ kind: string; offset: number; masked: string }> {
  for (const match of text.matchAll(SECRET)) {
    if (PLACEHOLDER.test(match[0])) continue;
    const kind = FORMATS.find((_, index) => match[index + 1] !== undefined)?.[0] ?? 'a private key';
    yield { kind, offset: match.index, masked: mask(match[0]) };
  }
}

/** The text with every secret cut down to the prefix that names its issuer. */
export function hideSecrets(text: string): string {
  return maskSecrets(text.replace(SECRET, mask), {});
}

function mask(secret: string): string {
  return `${secret.startsWith('-') ? '-----BEGIN' : secret.slice(0, secret.startsWith('sk-') || secret.startsWith('hf_') ? 3 : 4)}***`;
}
