/**
 * Splits a reply's content into text, thinking and announced calls, in one pass from the left. Whatever opens first
 * owns what is inside it: markup in a code block or a thought is no call, and a tag in a call's file is no thought.
 */
import { OPENERS, readCallsAt } from './forms.ts';
import { matchAt } from './literal.ts';
import type { WrittenCall } from './written.ts';

export type Segment =
  | { kind: 'text' | 'thought'; source: string }
  | { kind: 'calls'; source: string; calls: WrittenCall[] }
  /** An announced call that cannot be read. It takes the rest of the content. */
  | { kind: 'broken'; source: string; call?: WrittenCall };

const THOUGHTS: Record<string, string> = {
  '<think>': '</think>',
  '<thinking>': '</thinking>',
  '[THINK]': '[/THINK]',
  '<|channel>thought': '<channel|>',
  '<|channel|>analysis<|message|>': '<|end|>',
};

/** Template tokens that a server let through. */
const NOISE = ['<|start|>assistant', '<|channel|>final<|message|>', '<|channel|>commentary<|message|>'];
const END_TOKEN = /(?:<\|(?:im_end|eot_id|eot|end|return|endoftext)\|>|<end_of_turn>)\s*$/;

export const MARKS = [...OPENERS, ...Object.keys(THOUGHTS), '</think>', ...NOISE];

const CODE = /^[ \t]*(?:`{3,}(?=[^`\n]*$)|~{3,})|(?<!`)(`{1,3})(?!`)[^\n]*?\1|^[ \t]*> [^\n]*/;
const NEXT = new RegExp(`${CODE.source}|${MARKS.map((mark) => mark.replace(/[|[\]]/g, '\\$&')).join('|')}`, 'gm');

/** `thoughtApart`: the server sent the thinking on its own, so a stray `</think>` does not end any. */
export function segmentsOf(whole: string, thoughtApart: boolean): Segment[] {
  const content = whole.replace(END_TOKEN, '');
  let segments: Segment[] = [];
  let thought = thoughtApart;
  let taken = 0;
  let at = 0;
  const take = (start: number, end: number, segment?: Segment): void => {
    segments.push({ kind: 'text', source: content.slice(taken, start) }, ...(segment ? [segment] : []));
    taken = at = end;
  };

  for (let match = matchAt(NEXT, content, at); match; match = matchAt(NEXT, content, at)) {
    const { 0: mark, index: start } = match;
    const closer = THOUGHTS[mark];
    at = start + mark.length;
    if (closer && (startsLine(content, start) || start === taken)) {
      const close = indexOrEnd(content, closer, at);
      take(start, close + closer.length, { kind: 'thought', source: content.slice(at, close) });
      thought = true;
    } else if (mark === '</think>' && !thought && !isMentioned(content, start, at)) {
      // The template opened the thought in the prompt, so all that came before was thinking.
      segments = [{ kind: 'thought', source: content.slice(0, start) }];
      taken = at;
      thought = true;
    } else if (NOISE.includes(mark) || (mark === '</think>' && !content.slice(taken, start).trim())) {
      take(start, at);
    } else if (OPENERS.includes(mark)) {
      const segment = callSegment(content, start, mark, thought);
      if (segment) take(start, start + segment.source.length, segment);
    } else if (/^\s*(`{3,}|~{3,})$/.test(mark)) {
      at = endOfFence(content, at, mark.trim());
    }
  }
  take(content.length, content.length);
  return segments.filter((segment) => segment.source !== '');
}

function callSegment(content: string, start: number, mark: string, thought: boolean): Segment | undefined {
  const found = readCallsAt(content, start);
  if (found && 'calls' in found) return { kind: 'calls', source: content.slice(start, found.end), calls: found.calls };
  const source = content.slice(start);
  const stillThinking = !thought && /^<\/think>/m.test(source);
  const onlyMentioned = !found && /^[ ,.)"']+\S/.test(source.slice(mark.length));
  return stillThinking || onlyMentioned ? undefined : { kind: 'broken', source, call: found?.flawed };
}

function endOfFence(content: string, from: number, fence: string): number {
  const close = matchAt(new RegExp(`^[ \\t]*${fence}+[ \\t]*$`, 'gm'), content, from);
  return close ? close.index + close[0].length : indexOrEnd(content, '\n</think>', from);
}

/** A closing tag in the middle of a sentence, or after its opening tag, is being talked about. */
function isMentioned(content: string, start: number, end: number): boolean {
  return (content[start - 1] === ' ' && /[ .,]/.test(content[end] ?? '')) || content.lastIndexOf('<think>', start) >= 0;
}

function startsLine(content: string, at: number): boolean {
  return /(^|\n)[ \t]*$/.test(content.slice(Math.max(0, at - 80), at));
}

function indexOrEnd(content: string, wanted: string, from: number): number {
  const at = content.indexOf(wanted, from);
  return at < 0 ? content.length : at;
}

export function joined(segments: Segment[]): string {
  return segments.map((segment) => segment.source).join('');
}

export function callsOf(segment: Segment): WrittenCall[] {
  if (segment.kind === 'calls') return segment.calls;
  return segment.kind === 'broken' && segment.call ? [segment.call] : [];
}
