/** Finds where a reply goes on as if it had results that it has not been given. */
import type { RawReply } from '../../protocol/model.ts';
import { toolNamed } from '../../protocol/names.ts';
import type { ToolSpec } from '../../protocol/tools.ts';
import { stringIn } from './literal.ts';
import { callsOf, joined, MARKS, segmentsOf } from './segments.ts';
import type { WrittenCall } from './written.ts';

/** A call as far as it has been written. `whole` is its arguments, once there are no more to come. */
export type Begun = { name: string; path?: string; whole?: string };

/** A small model goes on in the tool's voice, and makes up a result or repeats the last one. */
export const POSES_AS_RESULT = /^(?:<tool_response>|\[TOOL_RESULTS\])/;
const PATH = /^[^{]*\{(?:\s*"\w+"\s*:\s*(?:"(?:[^"\\]|\\.)*"|[\w.]+)\s*,)*?\s*"(?:file_?)?path"\s*:\s*"([^"]+)"/i;
const PATH_WITHIN = 1_000;
/** Enough of the words after a call to tell them from the start of another. */
const WORDS_AFTER = Math.max(...MARKS.map(({ length }) => length)) + 8;

export function begunOf(call: WrittenCall): Begun {
  if ('problem' in call) return { name: call.name };
  const { fields, source } = call.args;
  return { name: call.name, path: stringIn(fields.get('path') ?? fields.get('file_path')), whole: source };
}

/**
 * How many of the calls stand on what the model already knows. The first that does not is a change to a file whose read
 * has no answer yet, a quote from a file that is still being looked for, a plan or an ending after a read, or a read
 * that repeats one.
 */
export function independentCalls(calls: Begun[], tools: ToolSpec[], seen: Record<string, string>): number {
  const [asked, written, reads] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const at = calls.findIndex(({ name, path: given, whole }) => {
    const { traits } = toolNamed(name, tools) ?? {};
    const path = given?.replaceAll('\\', '/').replace(/^(\.\/)+/, '');
    if (traits?.intent === 'plan' || traits?.intent === 'finish') return reads.size > 0 && written.size === 0;
    if (traits?.intent === 'change' && path !== undefined) {
      const isKnown = Object.hasOwn(seen, path) || written.has(path) || /^(\w:)?\//.test(path);
      written.add(path);
      return asked.has(path) || (traits.needs === 'look' && reads.size > 0 && !isKnown);
    }
    if (traits?.intent !== 'read' && traits?.intent !== 'explore') return false;
    const key = `${name} ${whole ?? ''}`;
    const repeats = whole !== undefined && reads.has(key) && written.size === 0;
    reads.add(key);
    if (path !== undefined && traits.showsText && !written.has(path)) asked.add(path);
    return repeats;
  });
  return at < 0 ? calls.length : at;
}

/** Of the calls that a server has parsed. The last may be unfinished. */
export function independentOf(calls: RawReply['calls'], tools: ToolSpec[], seen: Record<string, string>): number {
  const begun = calls.map(({ name, arguments: text }, at) => ({
    name,
    path: PATH.exec(text.slice(0, PATH_WITHIN))?.[1],
    whole: at < calls.length - 1 ? text : undefined,
  }));
  return independentCalls(begun, tools, seen);
}

/**
 * The content up to the end of the calls that it makes in text, if words follow them. The calls are `sure` unless they
 * write and may be only an example.
 */
export function upToTextCalls(
  content: string,
  tools: ToolSpec[],
  thoughtApart: boolean,
): { content: string; sure: boolean } | undefined {
  const segments = segmentsOf(content, thoughtApart);
  const first = segments.findIndex(({ kind }) => kind === 'calls');
  const next = segments.findIndex(({ kind, source }, at) => at > first && kind === 'text' && source.trim() !== '');
  const opening = joined(segments.slice(0, first).filter(({ kind }) => kind === 'text'));
  if (first < 0 || next < 0 || !/(^\s*|\n {0,3})$/.test(opening)) return undefined;
  const words = segments[next]?.source ?? '';
  const poses = POSES_AS_RESULT.test(words.trimStart());
  // Words on the call's own line make it part of a sentence, and stray markup may mean that it ended too soon.
  if (!poses && (!/^[ \t]*\n/.test(words) || words.trim().length < WORDS_AFTER)) return undefined;
  const made = segments.slice(first, next).flatMap(callsOf);
  const sure = poses || made.every(({ name }) => toolNamed(name, tools)?.readOnly);
  const kept = segments.slice(0, segments.slice(0, next).findLastIndex(({ kind }) => kind === 'calls') + 1);
  const end = kept.reduce((from, { source }) => content.indexOf(source, from) + source.length, 0);
  return { content: content.slice(0, end), sure };
}
