/** Tells a call that the model makes from one that it only shows, by where it stands. No word around it is read. */
import { callsOf, type Segment } from './segments.ts';
import type { WrittenCall } from './written.ts';

/** When it is `unclear`, the model is asked: that neither runs an example nor drops a real call. */
type Purpose = 'made' | 'shown' | 'unclear';

/** Mistral, GLM and the families whose markers are special tokens put no line break before a call. */
const GLUED_ON = /^(?:\[TOOL_CALLS\]|<tool_call>[\w.-]|<\||<start_function_call>)/;

/** A call that `isHarmless` has the benefit of the doubt. Those in code or a quote are no segments of their own. */
export function purposeOfCalls(segments: Segment[], isHarmless: (call: WrittenCall) => boolean): Purpose {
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
  const standsApart = /(?:^\s*|\n {0,3})$/.test(before) || GLUED_ON.test(call);
  return standsApart && after === '' ? 'made' : 'unclear';
}
