/** Turns what a server streamed into a reply that is safe to act on. */
import type { CallStyle, RawReply, Repair, Reply } from '../../protocol/model.ts';
import { toolNamed } from '../../protocol/names.ts';
import type { Call, ToolSpec } from '../../protocol/tools.ts';
import { NOTHING_SAID } from '../messages.ts';
import { begunOf, independentCalls, independentOf, POSES_AS_RESULT, upToTextCalls } from './ahead.ts';
import { readConstrained } from './constrained.ts';
import { fitArguments } from './fit.ts';
import { type Content, readContent, unfenced } from './text-calls.ts';
import { readArguments, type WrittenCall } from './written.ts';

export type Reading = {
  tools: ToolSpec[];
  calls: CallStyle;
  /** The request's `max_tokens`. */
  maxTokens: number;
  /** Unique to this reply within its chat. Call ids are made from it. */
  turn: number;
  /** The files that the model has seen. */
  seen?: Record<string, string>;
};

const TEXT_CALL: Repair = {
  kind: 'text-call',
  note: "The model wrote a tool call as text. The server's tool-call parser may be missing or wrong for this model.",
};

const BROKEN_OFF = ['length', 'max_tokens', 'abort', 'error', 'content_filter'];

/** A reply with a fault has no calls: one that went wrong anywhere is asked for again as a whole. */
export function readReply(whole: RawReply, reading: Reading): Reply {
  const { tools, seen = {} } = reading;
  const raw = withoutGuesses(whole, reading);
  const content = contentOf(raw, reading);
  const native = raw.calls.flatMap((call) => readArguments(call.name, call.arguments));
  const all = native.length > 0 ? native : content.calls;
  const written = all.slice(0, independentCalls(all.map(begunOf), tools, seen));
  const said = { text: content.text, reasoning: [raw.reasoning, content.reasoning].filter(Boolean).join('\n') };

  const fault = faultOf(raw, content, written, reading);
  if (fault)
    return { ...said, text: fault === 'runaway' ? opening(said.text) : said.text, calls: [], repairs: [], fault };

  const repairs = native.length === 0 && written.length > 0 && reading.calls === 'native' ? [TEXT_CALL] : [];
  const calls = written.map((call, position) => resolveCall(call, callId(reading.turn, position), tools, repairs));
  return { ...said, calls, repairs, ...((raw !== whole || written.length < all.length) && { ranAhead: true }) };
}

/** What follows the point where the reply ran ahead is dropped, and so is whatever went wrong there. */
function withoutGuesses(raw: RawReply, { tools, calls, seen = {} }: Reading): RawReply {
  const sound = { ...raw, finish: 'ahead', usage: undefined };
  const kept = independentOf(raw.calls, tools, seen);
  if (kept < raw.calls.length) return { ...sound, calls: raw.calls.slice(0, kept) };
  if (raw.calls.length > 0 || calls !== 'native') return raw;
  const text = upToTextCalls(raw.content, tools, raw.reasoning !== '');
  return text?.sure ? { ...sound, content: text.content } : raw;
}

function contentOf(raw: RawReply, { tools, calls }: Reading): Content {
  const freely = (): Content => readContent(raw.content, tools, raw.reasoning !== '');
  if (calls === 'native') return freely();
  const held = readConstrained(raw.content);
  if (held) return held;
  // A server may apply the schema only once the thinking is over, or not at all.
  const content = freely();
  return { ...(readConstrained(unfenced(content.text)) ?? content), reasoning: content.reasoning };
}

function faultOf(raw: RawReply, content: Content, written: WrittenCall[], { maxTokens }: Reading): Reply['fault'] {
  if (raw.finish === 'thinking-limit' || raw.finish === 'runaway') return raw.finish;
  const blank = written.length === 0 && ['', NOTHING_SAID].includes(content.text) && !content.fault;
  if (raw.finish === 'length' && blank && (raw.reasoning || content.reasoning)) return 'thinking-limit';
  if (BROKEN_OFF.includes(raw.finish)) return 'cut-off';

  // vLLM can report `tool_calls` for a call that the limit cut, and a parser can close its JSON for it.
  const spare = maxTokens - (raw.usage?.output ?? 0);
  const isCut = (call: WrittenCall): boolean =>
    spare === 0 || ('problem' in call ? call.cut : spare < 0 && call.unclosed === true);
  if (written.some(isCut)) return 'cut-off';

  const unusable = content.fault === 'malformed' || POSES_AS_RESULT.test(content.text);
  if (written.some((call) => !call.name) || (unusable && written.length === 0)) return 'malformed';
  if (content.fault === 'unclear' && written.length === 0) return 'unclear';
  return blank ? 'empty' : undefined;
}

/** Enough of a reply that ran away to recognise it, and too little to teach the model to go on with it. */
function opening(text: string): string {
  return text.slice(0, 200).toWellFormed().trimEnd();
}

/** Nine letters and digits, as Mistral's templates demand. The server's own ids may be missing or repeated. */
function callId(turn: number, position: number): string {
  if (turn < 1e6 && position < 100) return `c${String(turn * 100 + position).padStart(8, '0')}`;
  return `d${turn.toString(36).padStart(5, '0')}${position.toString(36).padStart(3, '0')}`.slice(-9);
}

function resolveCall(call: WrittenCall, id: string, tools: ToolSpec[], repairs: Repair[]): Call {
  const tool = toolNamed(call.name, tools);
  const name = tool?.name ?? call.name;
  if (name !== call.name) repairs.push({ kind: 'tool-name', note: `Read the tool "${call.name}" as ${name}.` });
  // Told to mend its arguments, a model would call a tool that is not there again. `apply_patch` takes no JSON at all.
  if ('problem' in call) return { id, name, args: {}, ...(tool && { problem: call.problem }) };
  if (call.mended || call.unclosed)
    repairs.push({ kind: 'json', note: `Mended the JSON in the arguments of ${name}.` });
  const fitted = fitArguments(call.args, tool ?? { name, description: '', parameters: {}, readOnly: false });
  repairs.push(...fitted.repairs);
  return { id, name, args: fitted.args };
}
