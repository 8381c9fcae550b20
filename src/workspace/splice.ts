/** Turns replacements in a file's LF text into its new bytes. Bytes outside them are copied, never encoded again. */
import { diffArrays } from 'diff';
import { Problem } from '../protocol/problem.ts';
import { breakOf, linesOf, type TextFile } from './text.ts';

/** Offsets count in `TextFile.text`. */
export type Splice = { start: number; end: number; text: string };

/** Splices are in order and do not overlap. */
export function spliceBytes(file: TextFile, splices: Splice[]): Buffer {
  const cursor = cursorOver(file);
  const pieces: Buffer[] = [];
  let copied = 0;
  for (const { start, end, text } of splices.flatMap((splice) => narrow(file.text, splice))) {
    const from = cursor(start);
    pieces.push(file.bytes.subarray(copied, from.byte), encode(file, text.replaceAll('\n', from.ending)));
    copied = cursor(end).byte;
  }
  return Buffer.concat([...pieces, file.bytes.subarray(copied)]);
}

export function spliced(whole: string, splices: Splice[]): string {
  const pieces = splices.map(({ start, text }, at) => whole.slice(splices[at - 1]?.end ?? 0, start) + text);
  return pieces.join('') + whole.slice(splices.at(-1)?.end ?? 0);
}

/** Leaves out what a splice only repeats, so that those lines keep their own bytes and endings. */
function narrow(whole: string, splice: Splice): Splice[] {
  const parts = diffArrays(linesOf(whole.slice(splice.start, splice.end)), linesOf(splice.text), {
    maxEditLength: 300,
  });
  if (!parts) return lineByLine(whole, splice);
  const hunks: Splice[] = [];
  let at = splice.start;
  let open: Splice | undefined;
  for (const { added, removed, value } of parts) {
    const text = value.join('');
    if (!added && !removed) open = undefined;
    else if (!open) {
      open = { start: at, end: at, text: '' };
      hunks.push(open);
    }
    if (!added) at += text.length;
    if (open && added) open.text += text;
    if (open) open.end = at;
  }
  return hunks.flatMap((hunk) => lineByLine(whole, hunk));
}

/** Where each line is replaced by one line, each keeps its ending. */
function lineByLine(whole: string, splice: Splice): Splice[] {
  const [old, fresh] = [linesOf(whole.slice(splice.start, splice.end)), linesOf(splice.text)];
  if (old.length !== fresh.length) return [trim(whole, splice)];
  let end = splice.start;
  return old.map((line, index) => {
    end += line.length;
    return trim(whole, { start: end - line.length, end, text: fresh[index] ?? '' });
  });
}

function trim(whole: string, { start, end, text }: Splice): Splice {
  const most = Math.min(end - start, text.length);
  let head = 0;
  while (head < most && whole[start + head] === text[head]) head++;
  if (/[\ud800-\udbff]/.test(text[head - 1] ?? '')) head--;
  let tail = 0;
  while (tail < most - head && whole[end - 1 - tail] === text[text.length - 1 - tail]) tail++;
  if (/[\udc00-\udfff]/.test(text[text.length - tail] ?? '')) tail--;
  return { start: start + head, end: end - tail, text: text.slice(head, text.length - tail) };
}

function encode({ encoding, raw, bytes, bom }: TextFile, text: string): Buffer {
  if (text.includes('\ufffd') && !encoding.encode(raw).equals(bytes.subarray(bom))) {
    throw new Problem(
      `"\ufffd" stands for bytes that are not ${encoding.name}. Edit the text on one side of it at a time.`,
    );
  }
  const fits = (part: string): boolean => encoding.decode(encoding.encode(part)) === part;
  if (fits(text)) return encoding.encode(text);
  const misfit = JSON.stringify([...text].find((character) => !fits(character)));
  throw new Problem(
    `The file is in ${encoding.name}, which cannot hold ${misfit}. Use another character or an escape.`,
  );
}

/** Maps offsets of the LF text, asked for in rising order, to bytes and to the line ending in use there. */
function cursorOver(file: TextFile): (offset: number) => { byte: number; ending: string } {
  const { raw, bytes, encoding } = file;
  const lineBreak = breakOf(raw);
  const breakBytes = encoding.encode(lineBreak);
  const line = { number: 1, text: 0, raw: 0, byte: file.bom };
  let ending: string = lineBreak;

  const nextLineByte = (): number => {
    let at = bytes.indexOf(breakBytes, line.byte);
    while (at >= 0 && (at - file.bom) % breakBytes.length !== 0) at = bytes.indexOf(breakBytes, at + 1);
    return at < 0 ? bytes.length : at + breakBytes.length;
  };

  let last: { offset: number; byte: number } | undefined;
  return (offset) => {
    let rawEnd = raw.indexOf(lineBreak, line.raw);
    for (; rawEnd >= 0; rawEnd = raw.indexOf(lineBreak, line.raw)) {
      ending = lineBreak === '\n' && raw[rawEnd - 1] === '\r' ? '\r\n' : lineBreak;
      const next = line.text + (rawEnd + 1 - ending.length - line.raw) + 1;
      if (next > offset) break;
      Object.assign(line, { number: line.number + 1, text: next, raw: rawEnd + 1, byte: nextLineByte() });
      last = undefined;
    }
    // Bytes that the encoding cannot read back hide their length, so a column is measured from whichever side is clean.
    const from = last ?? { offset: line.text, byte: line.byte };
    const column = line.raw + offset - line.text;
    const before = encoding.encode(raw.slice(column - (offset - from.offset), column));
    let byte = from.byte + before.length;
    if (!before.equals(bytes.subarray(from.byte, byte))) {
      const after = encoding.encode(raw.slice(column, rawEnd < 0 ? undefined : rawEnd + 1));
      byte = nextLineByte() - after.length;
      if (byte < from.byte || !after.equals(bytes.subarray(byte, byte + after.length))) {
        throw new Problem(
          `Line ${line.number} has bytes that are not ${encoding.name}, and this edit would damage them.`,
        );
      }
    }
    last = { offset, byte };
    return { byte, ending };
  };
}
