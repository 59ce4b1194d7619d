/** A word of a shell command that could be the path of a file. */
export interface CommandWord {
  /** Without its quotes, and without the variable that it starts with. */
  path: string;
  variable: string | undefined;
  /** Whether the command runs the file, as opposed to passing its name on. */
  isRun: boolean;
  /** Set if the word is `-m NAME` after Python. */
  module?: string | undefined;
  /** Where it stands in the command. */
  start: number;
  end: number;
}

const TOKEN = /(?:"[^"]*"|'[^']*'|[^\s"';|&<>()=`])+|[;|&(\n`]/g;
const VARIABLE = /^\$\{?(PAWL_SUITE_DIR|CLAUDE_SKILL_DIR|CLAUDE_PLUGIN_ROOT)\}?\//;
/** After one of these, the next word that is not an option is run. */
const RUNS_NEXT =
  /^([;|&(\n`!{.]|if|then|else|do|exec|env|source|(\S*\/)?(python[\d.]*|pytest|node|tsx|deno|bun|uv|npx|run|(ba|z|da)?sh|ruby|perl|php|pwsh|Rscript))$/;

export function commandWords(command: string): CommandWord[] {
  const words: CommandWord[] = [];
  let isRun = true;
  let moduleStart: number | undefined;
  for (const { 0: token, index: start } of command.matchAll(TOKEN)) {
    const end = start + token.length;
    const word = token.replace(/"([^"]*)"|'([^']*)'/g, '$1$2');
    // `NAME=value` before a program, and `--option=value`.
    const isAssignment = command[end] === '=' || command[start - 1] === '=';
    if (moduleStart !== undefined && word !== 'pytest') {
      const path = `${word.replaceAll('.', '/')}.py`;
      words.push({ path, variable: undefined, isRun, module: word, start: moduleStart, end });
    } else {
      const [prefix = '', variable] = VARIABLE.exec(word) ?? [];
      words.push({ path: word.slice(prefix.length), variable, isRun: isRun && !isAssignment, start, end });
    }
    moduleStart = isRun && word === '-m' ? start : undefined;
    if (RUNS_NEXT.test(token) && (isRun || /^[;|&(\n`]$/.test(token))) isRun = true;
    else if (!isAssignment && !/^(-|timeout$|\d+s?$)/.test(word)) isRun = false;
  }
  return words.filter(({ path }) => path !== '' && path.length < 256 && !path.includes('\0'));
}
