/** Tells a call that the model makes from one that it only shows, by the words around it. */
import { joined, type Segment } from './segments.ts';

/** When it is `unclear`, the model is asked again: that neither runs an example nor drops a real call. */
export type Purpose = 'made' | 'shown' | 'unclear';

const INTRODUCES_EXAMPLE = [
  /for (example|instance)|\be\.g\.|\ban example|example( call)?:?$|such as:?$|like( this| so)?:?$/i,
  /\b(would|could|might) (be|look|write|call|send|use|emit|run|do)\b.*[^.!?]$/i,
  /\b(format|syntax|markup)( is)?:$|\b(says|said|reads|contains|wrote):$/i,
  /например|пример:|выглядит так|例如/i,
];
const ANNOUNCES_ACTION = /\b(let me|let's|I'll|I will|I need to|I'm going to)\b/i;
const TAKES_BACK =
  /\b(won't|will not|not going to|(have|did|do|should)(n't| not)|never)( \w+)? (run|call|do|execute)( it| this| that|[.:!])/i;
const INDENTED_BLOCK = /\S\n\n( {4,}|\t)$/;
const LEFTOVER_MARKUP = /<\/(parameter|function|tool_call|arg_value)>|\[END_TOOL_REQUEST\]|"\s*\}[\s}\]]*$/;

/** `harmless`: every call only reads. */
export function purposeOfCalls(segments: Segment[], harmless: boolean): Purpose {
  const first = segments.findIndex(({ kind }) => kind !== 'text');
  const last = segments.findLastIndex(({ kind }) => kind !== 'text');
  const before = joined(segments.slice(0, first));
  const after = joined(segments.slice(last + 1));
  const leadIns = segments.slice(0, last).flatMap(({ kind, source }) => (kind === 'text' ? lastSentence(source) : []));

  if (LEFTOVER_MARKUP.test(after)) return 'unclear';
  const startsMidLine = /\S[ \t]*$/.test(before.slice(-200));
  if ((startsMidLine ? /^[ \t]*\S/ : /^[ \t]+\p{Ll}/u).test(after)) return 'shown';
  if (INDENTED_BLOCK.test(before.slice(-200))) return 'shown';
  if ([...leadIns, after].some((words) => TAKES_BACK.test(words))) return 'shown';
  const example = leadIns.find((sentence) => INTRODUCES_EXAMPLE.some((cue) => cue.test(sentence)));
  if (example) return ANNOUNCES_ACTION.test(example) && !after.trim() ? 'unclear' : 'shown';
  // With words on both sides, in whatever language, it may still be an illustration.
  return before.trim() && after.trim() && !harmless ? 'unclear' : 'made';
}

function lastSentence(text: string): string {
  const sentences = text
    .trimEnd()
    .slice(-400)
    .split(/\n|(?<!e\.g)[.!?] /);
  return sentences.at(-1) ?? '';
}
