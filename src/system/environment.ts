import type { Env } from './process.js';

/** Variables that point git at one repository. A hook or an editor sets them for the user's checkout. */
const GIT_LOCATION =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|IMPLICIT_WORK_TREE|GRAFT_FILE|SHALLOW_FILE|QUARANTINE_PATH)$/;

/** Keys and logins of model providers, and the queue's secret and password. */
const SECRET =
  /^(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|OPENCODE|OPENROUTER|AZURE|AI_GATEWAY|MISTRAL|GROQ|XAI|DEEPSEEK|TOGETHER|FIREWORKS|COHERE|PERPLEXITY|CEREBRAS|MOONSHOT|DASHSCOPE)_(\w+_)?(KEY|TOKEN|SECRET|HEADERS|CREDENTIALS|CONTENT)$|^AWS_BEARER_TOKEN_BEDROCK$|^PAWL_QUEUE_(SECRET|PASSWORD)$/;

function without(env: Env, pattern: RegExp): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !pattern.test(name)));
}

/** The environment for a command that runs in a worktree, where git must see that worktree. */
export function worktreeEnv(env: Env = process.env): Env {
  return without(env, GIT_LOCATION);
}

/** The environment for code that an agent may have written. */
export function untrustedEnv(env: Env = process.env): Env {
  return without(worktreeEnv(env), SECRET);
}

/** Text that is safe to print or store: the environment's keys, and passwords in URLs, are masked. */
export function maskSecrets(text: string, env: Env = process.env): string {
  return maskKeys(text.replace(/(?<=:\/\/[^\s:/@"]{0,200}:)[^\s/"]{1,500}(?=@)/g, '***'), env);
}

/** Masks only the environment's keys. For text that pawl goes on to use, where a URL may be just an example. */
export function maskKeys(text: string, env: Env = process.env): string {
  let masked = text;
  for (const [name, value] of Object.entries(env)) {
    if (value && value.length >= 8 && SECRET.test(name)) masked = masked.replaceAll(value, `[${name}]`);
  }
  return masked;
}
