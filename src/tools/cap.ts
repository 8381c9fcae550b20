import type { Blobs } from '../protocol/storage.ts';
import { CUT_MARK, type ToolResult } from '../protocol/tools.ts';

/** The halves of a character that a cut went through. */
const HALF_AT_END = /[\ud800-\udbff]$/;
const HALF_AT_START = /^[\udc00-\udfff]/;

/** Fits output into `limit` characters by dropping its middle: a verdict tends to come last. `rest` says how to get it. */
export function capOutput(text: string, limit: number, rest: string, blobs?: Blobs): Pick<ToolResult, 'text' | 'full'> {
  if (text.length <= limit) return { text };
  const mark = (count: number): string => `\n${CUT_MARK} ${count} characters. ${rest}]\n`;
  const room = Math.max(0, limit - mark(text.length).length);
  const head = text.slice(0, Math.floor(room / 3)).replace(HALF_AT_END, '');
  const tail = text.slice(text.length - (room - head.length)).replace(HALF_AT_START, '');
  // Whole lines, unless that would waste most of the room.
  const headEnd = head.lastIndexOf('\n');
  const tailStart = tail.indexOf('\n');
  const start = headEnd > head.length / 2 ? head.slice(0, headEnd) : head;
  const end = tailStart < tail.length / 2 ? tail.slice(tailStart + 1) : tail;
  const capped = start + mark(text.length - start.length - end.length) + end;
  return blobs ? { text: capped, full: blobs.put(text) } : { text: capped };
}
