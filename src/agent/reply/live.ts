import type { CallStyle } from '../../protocol/model.ts';
import { messageSoFar } from './constrained.ts';
import { joined, MARKS, segmentsOf } from './segments.ts';

/** The start of a reply that may turn out to be nothing but a call. */
const UNANNOUNCED_CALL =
  /^(?:```\w*\s*)?(?:\[?\s*\{\s*(?:"?\w*"?\s*$|"(?:name|tool\w*|type|function)")|\[\w+\(|\[\w*$|call:\w*(?:\{|$)|\w+_\w+(?:\[ARGS\]|\{|\(\w+=)|`{0,3}$)/;
const LONGEST_MARK = Math.max(...MARKS.map((mark) => mark.length));

/** What may be shown of a reply that is still streaming: no call markup, and no half of a tag. */
export function liveText(content: string, calls: CallStyle): { text: string; reasoning: string } {
  if (calls === 'constrained' && /^\s*\{/.test(content)) return { text: messageSoFar(content) ?? '', reasoning: '' };
  const segments = segmentsOf(withoutHalfMark(content), false);
  const reasoning = joined(segments.filter(({ kind }) => kind === 'thought')).trim();
  const text = joined(segments.filter(({ kind }) => kind === 'text'))
    .replace(/(<\/?[\w|]*|\[[A-Z_]+)$/, '')
    .trim();
  if (calls === 'constrained' && text.startsWith('{')) return { text: messageSoFar(text) ?? '', reasoning };
  return { text: UNANNOUNCED_CALL.test(text) ? '' : text, reasoning };
}

function withoutHalfMark(content: string): string {
  for (let at = Math.max(0, content.length - LONGEST_MARK); at < content.length; at++) {
    const tail = content.slice(at);
    if (MARKS.some((mark) => mark !== tail && mark.startsWith(tail))) return content.slice(0, at);
  }
  return content;
}
