import { maskSecrets } from '../../system/environment.js';
import { hideSecrets } from '../check/secrets.js';

const MASK = '[masked]';

/** These patterns may mask too much. That does little harm, and a snippet may later be sent to a model. */
const SECRETS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]*-----|$)/g,
  /(?<![A-Za-z0-9])(?:[sprg]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|AKIA|ASIA|AIza|ya29\.|eyJ)[\w.+/=-]{12,}/g,
  /(?<=\b(?:bearer|basic) {1,3})(?=[a-z]{0,100}[\d=])[\w.~+/=-]{8,}/gi,
  /(?<=(?:pass(?:word|wd|phrase)|pwd|secret|token|[ _-]key|apikey|密码|密钥|令牌|口令)["']? {0,3}(?:[:=：是为]|is |was ) {0,3})(?:"[^"]*"|'[^']*'|[^\s,;，。；]+)/gi,
  /(?<=--(?:password|token|api-key|secret) )\S+/g,
  /(?<=(?:password|token|密码) ?)(?=[!-~]{0,100}\d)[!-~]{6,}/gi,
  /(?<![\w.+-])[\w.+-]{1,64}@[a-z0-9-]+(?:\.[a-z0-9-]+)+/gi,
];

/** A user's words without keys, passwords and e-mail addresses. */
export function maskSnippet(text: string): string {
  const masked = SECRETS.reduce((rest, pattern) => rest.replace(pattern, MASK), maskSecrets(text));
  return hideSecrets(masked).replace(/[\w+/=-]{24,}/g, (run) => (looksRandom(run) ? MASK : run));
}

/** A path or a long identifier has words in it; a key keeps switching between letters and digits. */
function looksRandom(run: string): boolean {
  return (run.match(/[a-z]\d|\d[a-z]/gi)?.length ?? 0) >= 4 || (run.match(/[a-z][A-Z]/g)?.length ?? 0) > run.length / 6;
}
