/** Reads a reply's content: its words, its thinking, and the calls that it makes in text. */

import { toolNamed } from '../../protocol/names.ts';
import type { ToolSpec } from '../../protocol/tools.ts';
import { readCallsAt } from './forms.ts';
import { callsOf, joined, type Segment, segmentsOf } from './segments.ts';
import type { WrittenCall } from './written.ts';

/** With a `fault`, the text holds a call that can neither be run nor taken as an answer. */
export type Content = { text: string; reasoning: string; calls: WrittenCall[]; fault?: 'malformed' | 'unclear' };

const FENCED = /^```\w*\n([\s\S]*)\n```$/;
/** The end of a call, left over because something inside it seemed to end it sooner. */
const LEFTOVER_MARKUP = /<\/(parameter|function|tool_call|arg_value)>|\[END_TOOL_REQUEST\]|"\s*\}[\s}\]]*$/;

export function readContent(content: string, tools: ToolSpec[], thoughtApart: boolean): Content {
  const alone = callsAlone(content, tools);
  if (alone) return { text: '', reasoning: '', calls: alone };

  const segments = segmentsOf(content, thoughtApart);
  const reasoning = joined(segments.filter(({ kind }) => kind === 'thought')).trim();
  const spoken = segments.filter(({ kind }) => kind !== 'thought');
  const afterThought = callsAlone(joined(spoken), tools);
  if (afterThought) return { text: '', reasoning, calls: afterThought };

  const first = spoken.findIndex(({ kind }) => kind !== 'text');
  const asText = { text: joined(spoken).trim(), reasoning, calls: [] };
  if (first < 0 || tools.length === 0) return asText;

  const malformed: Content = { ...asText, text: joined(spoken.slice(0, first)).trim(), fault: 'malformed' };
  const last = spoken.findLastIndex(({ kind }) => kind !== 'text');
  if (LEFTOVER_MARKUP.test(joined(spoken.slice(last + 1)))) return malformed;
  const purpose = purposeOfCalls(spoken, (call) => 'problem' in call || toolNamed(call.name, tools)?.readOnly === true);
  if (purpose === 'shown') return asText;
  if (spoken.some((segment) => segment.kind === 'broken' && !segment.call)) return malformed;
  if (purpose === 'unclear') return { ...asText, fault: 'unclear' };
  const text = joined(spoken.filter(({ kind }) => kind === 'text')).trim();
  return { text, reasoning, calls: spoken.flatMap(callsOf) };
}

/** What is inside, when the text is one code block. */
export function unfenced(text: string): string {
  return (FENCED.exec(text.trim())?.[1] ?? text).trim();
}

/** With no marker to announce it, a call counts only when it is the whole reply and names an offered tool. */
function callsAlone(content: string, tools: ToolSpec[]): WrittenCall[] | undefined {
  const text = unfenced(content);
  const calls: WrittenCall[] = [];
  let at = 0;
  while (at < text.length) {
    const found = readCallsAt(text, at);
    if (!found) return undefined;
    if ('flawed' in found) {
      // `search(x) finds…` starts a sentence, and a broken call before `</think>` was only a thought.
      if (!/^([[{]|call:|\w+(\[ARGS\])?\{)/.test(text) || /^<\/think>/m.test(text)) return undefined;
      calls.push(found.flawed);
      break;
    }
    calls.push(...found.calls);
    at = text[found.end] === ',' ? found.end + 1 : found.end;
  }
  return calls.length > 0 && calls.every(({ name }) => toolNamed(name, tools)) ? calls : undefined;
}

/** When it is `unclear`, the model is asked: that neither runs an example nor drops a real call. */
type Purpose = 'made' | 'shown' | 'unclear';

/** Mistral, GLM and the families whose markers are special tokens put no line break or space before a call. */
const GLUED_ON = /^(?:\[TOOL_CALLS\]|<tool_call>[\w.-]|<\||<start_function_call>)/;

/**
 * Tells a call that the model makes from one that it only shows, by where it stands. No word around it is read.
 * A call that `isHarmless` has the benefit of the doubt. Those in code or a quote are no segments of their own.
 */
function purposeOfCalls(segments: Segment[], isHarmless: (call: WrittenCall) => boolean): Purpose {
  const purposes = new Set<Purpose>();
  let before = '';
  let adjacent: Segment[] = [];
  function judge(after: string): void {
    const [first] = adjacent;
    const purpose = first && purposeAt(before.slice(-200), first.source, after);
    if (purpose) purposes.add(purpose === 'unclear' && adjacent.flatMap(callsOf).every(isHarmless) ? 'made' : purpose);
    before = first ? after : before + after;
    adjacent = [];
  }
  for (const segment of segments) {
    if (segment.kind !== 'text') adjacent.push(segment);
    else if (adjacent.length === 0 || segment.source.trim()) judge(segment.source);
  }
  judge('');
  const [purpose = 'shown', other] = purposes;
  return other ? 'unclear' : purpose;
}

function purposeAt(before: string, call: string, after: string): Purpose {
  const inSentence = /\S[ \t]*$/.test(before) && /^[ \t]*\S/.test(after);
  const inIndentedBlock = /\S\n\n(?: {4,}|\t)$/.test(before);
  if (inSentence || inIndentedBlock) return 'shown';
  const standsApart = /(?:^\s*|\n {0,3})$/.test(before) || (GLUED_ON.test(call) && !before.endsWith(' '));
  return standsApart && after === '' ? 'made' : 'unclear';
}
