/** Decides which calls in a reply's text the model meant to make, and which it only showed. */
import type { ToolSpec } from '../../protocol/tools.ts';
import { readCallsAt } from './forms.ts';
import { toolNamed } from './names.ts';
import { joined, type Segment, segmentsOf } from './segments.ts';
import type { WrittenCall } from './written.ts';

/** `unclear`: the text holds a call that can neither be run nor taken as an answer. */
export type Content = { text: string; reasoning: string; calls: WrittenCall[]; unclear?: boolean };

const INTRODUCES_EXAMPLE =
  /for (example|instance)|\be\.g\.|(an|this|the following) example|example( call)?:|such as|like (this|so)|looks? like|\b(would|could|might) (be|look|write|call|send|use|emit|run)|(format|syntax)( is)?:|\b(says|said|reads|contains):|например|пример:|выглядит|例如/i;
const TAKES_BACK = /\b(won't|will not|not going to|(have|did|do|should)(n't| not)|never) (\w+ )?(run|call|do|execute)/i;
const LEFTOVER_MARKUP = /<\/(parameter|function|tool_call|arg_value)>/;
const FENCED = /^```\w*\n([\s\S]*)\n```$/;

export function readContent(content: string, tools: ToolSpec[], thoughtApart: boolean): Content {
  const alone = callsAlone(content, tools);
  if (alone) return { text: '', reasoning: '', calls: alone };

  const segments = segmentsOf(content, thoughtApart);
  const reasoning = joined(segments.filter(({ kind }) => kind === 'thought')).trim();
  const spoken = segments.filter(({ kind }) => kind !== 'thought');
  const afterThought = callsAlone(joined(spoken), tools);
  if (afterThought) return { text: '', reasoning, calls: afterThought };

  const first = spoken.findIndex(({ kind }) => kind !== 'text');
  const last = spoken.findLastIndex(({ kind }) => kind !== 'text');
  const before = joined(spoken.slice(0, first));
  const after = joined(spoken.slice(last + 1));
  const prose = spoken.filter(({ kind }) => kind === 'text');
  if (first < 0 || tools.length === 0 || isShown(before, after, spoken.slice(0, last))) {
    return { text: joined(spoken).trim(), reasoning, calls: [] };
  }

  const text = joined(prose).trim();
  const calls = spoken.flatMap(callsOf);
  const unreadable = spoken.some((segment) => segment.kind === 'broken' && !segment.call);
  // With words on both sides, in any language, a call may be an illustration. Only a harmless one gets the benefit.
  const surrounded = before.trim() && after.trim() && !calls.every(({ name }) => toolNamed(name, tools)?.readOnly);
  return unreadable || surrounded || LEFTOVER_MARKUP.test(after)
    ? { text: before.trim(), reasoning, calls: [], unclear: true }
    : { text, reasoning, calls };
}

function callsOf(segment: Segment): WrittenCall[] {
  if (segment.kind === 'calls') return segment.calls;
  return segment.kind === 'broken' && segment.call ? [segment.call] : [];
}

function isShown(before: string, after: string, leading: Segment[]): boolean {
  const withinSentence = /\S[ \t]*$/.test(before.slice(-200)) && /^[ \t]*[^\s<]/.test(after);
  const introduced = leading.some(
    ({ kind, source }) => kind === 'text' && INTRODUCES_EXAMPLE.test(lastSentence(source)),
  );
  return withinSentence || introduced || TAKES_BACK.test(after) || TAKES_BACK.test(lastSentence(before));
}

function lastSentence(text: string): string {
  const sentences = text.trimEnd().split(/\n|(?<!e\.g)[.!?] /);
  return sentences.at(-1) ?? '';
}

/** With no marker to announce it, a call counts only when it is the whole reply and names an offered tool. */
function callsAlone(content: string, tools: ToolSpec[]): WrittenCall[] | undefined {
  const text = (FENCED.exec(content.trim())?.[1] ?? content).trim();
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
