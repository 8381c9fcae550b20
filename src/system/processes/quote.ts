/** Words as a POSIX shell line that gives back exactly those words. */
export function quote(...words: string[]): string {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
}
