import { parseSections } from '../../markdown/sections.js';
import { UsageError } from '../../system/errors.js';
import { readText, writeAtomic } from '../../system/files.js';
import { withLock } from '../../system/lock.js';
import { type Topic, workingPath } from '../state/topic.js';

export const EMPTY_IDEAS = `# Experiment Ideas

<!-- One idea per list item, paragraph or "##" section. Each is removed once a plan for it was executed or rejected. -->
`;

interface Idea {
  text: string;
  start: number;
  end: number;
}

/** The ideas in the text of `idea.md`, with their offsets. */
export function parseIdeas(source: string): Idea[] {
  // Spaces replace comments, to keep the offsets. Only a comment that starts a line counts, so an idea may mention one.
  const blank = (found: string): string => found.replace(/[^\r\n]/g, ' ');
  const text = source.replace(/^<!--[\s\S]*?(?:-->|(?![\s\S]))/gm, blank).replace(/^\s*# .*/, blank);
  const sections: Idea[] = [];
  for (const { start, end } of parseSections(text).filter((section) => /[#]/.test(text[section.start] ?? ''))) {
    if (start >= (sections.at(-1)?.end ?? 0))
      sections.push({ start, end, text: text.slice(start, end).replace(/^#+/, '') });
  }
  return [...itemsAndParagraphs(text.slice(0, sections[0]?.start)), ...sections]
    .map((idea) => ({ ...idea, text: idea.text.replace(/\r\n?/g, '\n').trim() }))
    .filter((idea) => idea.text !== '');
}

/** Indented lines and fenced code belong to what comes before them. */
function itemsAndParagraphs(text: string): Idea[] {
  const ideas: Idea[] = [];
  let [afterBlank, inFence] = [true, false];
  for (const { 0: line, index } of text.matchAll(/.*(?:\r\n?|\n|$)/g)) {
    const marker = line.match(/^(?:[-*+]|\d+[.)])[ \t]+/)?.[0];
    const fence = /^(```|~~~)/.test(line);
    const last = ideas.at(-1);
    if (line.trim() === '') {
      if (last) last.text += '\n';
    } else if (!last || (!inFence && !fence && (marker || (afterBlank && /^\S/.test(line))))) {
      ideas.push({ text: line.slice(marker?.length), start: index, end: index + line.length });
    } else {
      last.text += inFence ? line : line.replace(/^ {1,2}/, '');
      last.end = index + line.length;
    }
    afterBlank = line.trim() === '';
    if (fence) inFence = !inFence;
  }
  return ideas;
}

export function readIdeas(topic: Topic): string[] {
  return parseIdeas(readText(topic.paths.idea_path) ?? '').map(({ text }) => text);
}

/** Adds a list item after the other items. Under a "##" section it would become part of that idea. */
export async function addIdea(topic: Topic, idea: string): Promise<void> {
  if (idea.trim() === '') throw new UsageError('The idea is empty. Say what to try, in quotes.');
  const item = `- ${idea.trim().replace(/\r\n?|\n/g, '\n  ')}\n`;
  await rewrite(topic, (text) => {
    const at = parseIdeas(text).find(({ start }) => text[start] === '#')?.start ?? text.length;
    return `${text.slice(0, at).trimEnd()}\n\n${item}${at < text.length ? '\n' : ''}${text.slice(at)}`;
  });
}

/** Removes these ideas and nothing else, so that one added in the meantime stays. */
export async function clearIdeas(topic: Topic, done: readonly string[]): Promise<void> {
  if (done.length === 0) return;
  await rewrite(topic, (original) =>
    done.reduce((text, idea) => {
      const found = parseIdeas(text).find((candidate) => candidate.text === idea);
      return found ? text.slice(0, found.start) + text.slice(found.end).replace(/^\r?\n/, '') : text;
    }, original),
  );
}

function rewrite(topic: Topic, change: (text: string) => string): Promise<void> {
  const path = topic.paths.idea_path;
  return withLock(workingPath(topic, 'idea.lock'), () => writeAtomic(path, change(readText(path) ?? EMPTY_IDEAS)));
}
