/** A file's text, in whatever encoding it was saved. */
export async function textOf(file: File): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder('utf-16be').decode(bytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    const { detect } = await import('chardet');
    const guess = detect(bytes.subarray(0, 65_536)) ?? '';
    return new TextDecoder(/^(ASCII|UTF-32.*|ISO-2022-.*|)$/.test(guess) ? 'windows-1252' : guess).decode(bytes);
  }
}
