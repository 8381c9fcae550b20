/** Splits at spaces outside quotes. A backslash is itself, as it is in a Windows path. */
export function splitFlags(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

export function joinFlags(flags: string[]): string {
  return flags.map((flag) => (/^[^\s"']+$/.test(flag) ? flag : `'${flag.replaceAll("'", `'"'"'`)}'`)).join(' ');
}
