/** `*` stands for any text, slashes included, and `?` for one character. Brackets are plain, as in `test_sort[small]`. */
export function matchesGlob(glob: string, name: string): boolean {
  // Only the latest star is ever retried. A regular expression would retry each, in time that grows with their number.
  let [inGlob, inName, star, retry] = [0, 0, -1, 0];
  while (inName < name.length) {
    if (glob[inGlob] === '*') [star, retry] = [inGlob++, inName];
    else if (glob[inGlob] === '?' || glob[inGlob] === name[inName]) [inGlob, inName] = [inGlob + 1, inName + 1];
    else if (star < 0) return false;
    else [inGlob, inName] = [star + 1, ++retry];
  }
  return /^\**$/.test(glob.slice(inGlob));
}
