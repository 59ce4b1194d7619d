import type { NamedPath } from './mentions.js';

const SCRIPT = /\.(?:py|sh|bash|[cm]?js|ts|rb|pl|ps1)$/;
const RUNNER =
  /\b(?:python[\d.]*|node|(?:ba|z)?sh|ruby|perl|pwsh|powershell(?:\.exe)?|bun|tsx|source|run|execute):?(?: +-[\w-]+)* +[`"']?$/i;
const READS = /\b(?:see|read|open|load|follow|consult|refer|run|use|using|with|from|per)\b[^,.;|\n]{0,30}$/i;
const MAKES =
  /\b(?:creat|add|writ|sav|stor|generat|produc|output|renam|mov|cop[iy]|touch|tee|cp|mv)(?:e|e?s|ed|ing|ten)?\b(?:[^,.;|\n]|\.\w){0,60}$/i;
const REDIRECTS = /\S +(?:-o|--out[\w-]*|>>?)[ =]*["']?$/;

/** Whether the text tells an agent to run the file. */
export function isRun({ variable, path, place, before }: NamedPath): boolean {
  if (place === 'code' || !SCRIPT.test(path)) return false;
  const startsCommand = place !== 'prose' && /(?:^|[\n`]|&&)[ \t]*(?:\$ )?"?$/.test(before);
  return RUNNER.test(before) || (startsCommand && (variable !== '' || path.startsWith('./') || place === 'commands'));
}

export function isRead({ before }: NamedPath): boolean {
  return READS.test(before);
}

/** Whether the text makes the file, or says that it need not exist. */
export function mayBeAbsent(mention: NamedPath): boolean {
  const { before, after } = mention;
  if (/^[^.;|]{0,20}\b(?:exists?|(?:if|when) (?:it is )?(?:present|available|any)|optional)\b/i.test(after))
    return true;
  return REDIRECTS.test(before) || (MAKES.test(before) && !isRead(mention) && !isRun(mention));
}

export function isExample({ before }: NamedPath): boolean {
  return /(?:\b(?:e\.g\.|for (?:example|instance)|such as|examples?\W{0,2}[:→])|[❌✗例]|например).*$/i.test(before);
}

/** Whether the path stands for a file of the reader's choice. */
export function isPlaceholder(path: string): boolean {
  return /(?:^|\/)(?:(?:your|my|some)[_-]|path\/to\/|(?:foo|bar|baz|example|script|(?:file)?name|file|x{3,})\.)|YYYY/i.test(
    path,
  );
}
