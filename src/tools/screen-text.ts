/** What a screen is left with where lines were written over: only the last state of each progress bar. */
export function lastDrawn(output: string): string {
  return output
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n');
}
