// Finds where a native function is defined, by its name. A release build has names, and usually no files or lines.
const { posix } = require('node:path');
const { filesNamed, remembered, textOf, top, tracked, trackedFile } = require('./sources.cjs');

const C_FAMILY = /\.(c|cc|cpp|cxx|h|hh|hpp|hxx)$/;
const DEFINITIONS = [
  [/\.rs$/, /\bfn\s+(\w+)\s*[<(]/g],
  // A name, its parameters and a brace. A call has a semicolon or a bracket before any brace.
  [C_FAMILY, /(?<![\w.])(\w+)(?=\s*\((?:[^(){};]|\([^(){};]*\))*\)[\s\w&]*(?:(?::|->)[^{};]*)?\{)/g],
];

/** A symbol without its parameters, type arguments, hash and the compiler's endings, so that its copies are one. */
const plainName = remembered((symbol) => {
  let name = symbol
    .replace(/^<([\w:]+)(?:<.*>)?(?: as .*)?>(?=::)/, '$1')
    .replace(/<impl (?:.* for )?(?:\w+::)*(\w+).*?>(?=::)/, '$1')
    .replace(/\(anonymous namespace\)::|::h[\da-f]{16}.*|\.(isra|constprop|part|cold|llvm|lto_priv)\b.*/g, '');
  for (let before; before !== name; ) [before, name] = [name, name.replace(/(::)?<[^<>]*>|\([^()]*\)/g, '')];
  // What is left around the name is a return type or a qualifier.
  return name.replace(/( const| ?\[.*\])+$/, '').replace(/^(?!.*operator).* /, '');
});

/** The parts of a name. A closure counts as the function that holds it. */
function partsOf(name) {
  return name.replace(/::_?\{.*/, '').match(/\w+/g) ?? [];
}

/** For each name that a file defines, the lines where it does. */
const definitionsIn = remembered((file) => {
  const pattern = DEFINITIONS.find(([ending]) => ending.test(file))?.[1];
  const lines = new Map();
  if (!pattern) return lines;
  const text = textOf(file).replace(/\/\/.*|\/\*[\s\S]*?\*\/|"(?:\\.|[^"\\\n])*"/g, (part) => part.replace(/.+/g, ''));
  let [line, counted] = [1, 0];
  for (const { 1: name, index } of text.matchAll(pattern)) {
    line += text.slice(counted, index).split('\n').length - 1;
    counted = index;
    lines.set(name, [...(lines.get(name) ?? []), line]);
  }
  return lines;
});

/** The line that defines the function which holds `line`. It is that line itself if no definition is found. */
function definitionAbove(name, file, line) {
  const lines = definitionsIn(file).get(partsOf(name).at(-1)) ?? [];
  return lines.findLast((start) => start <= line) ?? lines[0] ?? line;
}

/** The names of the crates that a Rust file may be part of. */
const cratesOf = remembered((file) => {
  const manifests = filesNamed('Cargo.toml').filter((path) => file.startsWith(path.slice(0, -'Cargo.toml'.length)));
  const names = manifests.flatMap((path) => textOf(path).match(/(?<=^name\s*=\s*")[\w-]+/gm) ?? []);
  return [...names, posix.parse(file).name].map((name) => name.replaceAll('-', '_'));
});

/** How well a definition suits the modules, namespaces and types in a symbol. It is -1 if one of them rules it out. */
function fit(scopes, file, line) {
  const isRust = file.endsWith('.rs');
  if (isRust && scopes.length > 0 && !cratesOf(file).includes(scopes[0])) return -1;
  const above = textOf(file).split('\n', line);
  let score = 0;
  for (const scope of scopes.slice(isRust ? 1 : 0)) {
    const word = new RegExp(`\\b${scope}\\b`);
    const opens = new RegExp(`^\\s*(pub\\S* |inline )?(impl|trait|mod|class|struct|namespace)\\b.*${word.source}`);
    const at = word.test(above.at(-1)) ? line - 1 : above.findLastIndex((text) => opens.test(text));
    if (at < 0 && !word.test(file)) return -1;
    score += (word.test(file) ? 1 : 0) + (at < 0 ? 0 : 1 + 1 / (line - at));
  }
  return score;
}

const sources = [...tracked].filter((file) => file.endsWith('.rs') || C_FAMILY.test(file));

/** The frame for a symbol, or none if no tracked file defines it, or if two files do so equally well. */
const findDefinition = remembered((symbol) => {
  const name = plainName(symbol);
  const scopes = partsOf(name);
  const last = scopes.pop();
  const [best, ...others] = sources
    .flatMap((file) => (definitionsIn(file).get(last) ?? []).map((line) => ({ file, line })))
    .map(({ file, line }) => ({ file, line, score: fit(scopes, file, line) }))
    .filter(({ score }) => score >= 0)
    .sort((a, b) => b.score - a.score);
  const isClear = best && !others.some(({ file, score }) => score === best.score && file !== best.file);
  return isClear ? [[name, `${top}/${best.file}`, best.line]] : [];
});

/** The frame of the Go function that holds a line, if that is in a tracked file. */
function goFunctionAt(path, line) {
  const file = trackedFile(path);
  if (!file) return [];
  const above = textOf(file).split('\n', line);
  const at = above.findLastIndex((text) => /^(func|var) /.test(text));
  const [, type, name] = /^func (?:\((?:\w+ )?\*?(\w+).*?\) )?(\w+)/.exec(above[at] ?? '') ?? [];
  const inPackage = /^package (\w+)/m.exec(textOf(file))?.[1];
  return name ? [[[inPackage, type, name].filter(Boolean).join('.'), `${top}/${file}`, at + 1]] : [];
}

module.exports = { definitionAbove, findDefinition, goFunctionAt, plainName };
