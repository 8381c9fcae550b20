/** Gathers a stream's chunks into a reply, and decides when a reply that will not end has to be cut short. */
import type { RawReply, Usage } from '../protocol/model.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { addPiece, type CallPiece, finishedCalls, type StreamedCall } from './call-pieces.ts';

type Delta = { content?: unknown; reasoning?: unknown; reasoning_content?: unknown; tool_calls?: CallPiece[] | null };

/** `message` stands in for `delta` when a server answers in one piece. */
export type Chunk = {
  choices?: { delta?: Delta | null; message?: Delta; finish_reason?: string | null }[] | null;
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    prompt_tokens_details?: { cached_tokens?: number | null } | null;
  } | null;
  timings?: { cache_n?: number };
  /** The server said that the reply is complete. */
  ended?: true;
};

export type SoFar = { content: string; reasoning: string; calls: RawReply['calls'] };

type StreamReader = {
  /** Says whether the chunk brought any of the reply. */
  add(chunk: Chunk): boolean;
  soFar(): SoFar;
  /** Ends the reply where it stands, because it has run ahead of its results. */
  cutShort(): void;
  /** The reader ended the reply itself, and wants no more. */
  gaveUp(): boolean;
  /** Undefined until the reply has a finish reason, or the server has said that it is complete. */
  reply(): Omit<RawReply, 'timing'> | undefined;
};

/** Measuring the thinking takes a pass over it, so it is done once in so many characters. */
const MEASURE_EVERY = 128;

export function createStreamReader(offered: string[], thinkingTokens: number): StreamReader {
  const calls: StreamedCall[] = [];
  const stuck = { thinking: watchForRunaway(512), text: watchForRunaway(2_048), call: watchForRunaway(4_096) };
  let content = '';
  let reasoning = '';
  let measuredAt = 0;
  let usage: Usage | undefined;
  let finish: string | undefined;
  let verdict: 'thinking-limit' | 'runaway' | 'ahead' | undefined;

  function thinksTooLong(): boolean {
    const length = content.length + reasoning.length;
    if (calls.length > 0 || length < measuredAt + MEASURE_EVERY) return false;
    measuredAt = length;
    return estimateTokens(unfinishedThinking(content, reasoning)) > thinkingTokens;
  }

  function addDelta(delta: Delta): boolean {
    const thought = textOf(delta.reasoning) || textOf(delta.reasoning_content);
    const text = textOf(delta.content);
    const pieces = delta.tool_calls ?? [];
    const written = pieces.map((piece) => addPiece(calls, piece, offered)).join('');
    reasoning += thought;
    content += text;
    if (stuck.thinking(thought) || thinksTooLong()) verdict = 'thinking-limit';
    else if (stuck.text(text) || stuck.call(written)) verdict = 'runaway';
    return thought !== '' || text !== '' || pieces.length > 0;
  }

  return {
    add(chunk) {
      const choice = chunk.choices?.[0];
      usage = usageOf(chunk) ?? usage;
      finish = finish === 'length' ? finish : choice?.finish_reason || finish;
      if (chunk.ended && (content !== '' || calls.length > 0)) finish ??= 'stop';
      return addDelta(choice?.delta ?? choice?.message ?? {});
    },
    soFar: () => ({ content, reasoning, calls: finishedCalls(calls) }),
    cutShort() {
      if (finish === undefined) verdict ??= 'ahead';
    },
    gaveUp: () => verdict !== undefined,
    reply() {
      const reason = verdict ?? finish;
      if (reason === undefined) return undefined;
      return { content, reasoning, calls: finishedCalls(calls), finish: reason, ...(usage && { usage }) };
    },
  };
}

/** A server with no reasoning parser leaves the thinking in the content. */
function unfinishedThinking(content: string, reasoning: string): string {
  if (!/\S/.test(content)) return reasoning;
  return /^\s*(<think>|\[THINK\])/.test(content) && !/<\/think>|\[\/THINK\]/.test(content) ? content : '';
}

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map((part) => textOf(part?.text)).join('');
  return typeof value === 'string' ? value : '';
}

function usageOf({ usage, timings }: Chunk): Usage | undefined {
  if (typeof usage?.prompt_tokens !== 'number' || usage.prompt_tokens <= 0) return undefined;
  const cached = usage.prompt_tokens_details?.cached_tokens ?? timings?.cache_n;
  return { prompt: usage.prompt_tokens, ...(cached !== undefined && { cached }), output: usage.completion_tokens ?? 0 };
}

const BLANK_RUN = 2_048;
const REPEATS = 8;
/** Far past any output limit: only a server that ignores `max_tokens` gets here. */
const MOST_CHARACTERS = 16_000_000;

/**
 * Watches one stream of text for a model that is stuck. The returned function takes each piece, and says true after a
 * long run of whitespace, or when a whole `span` of pieces (a piece is about a token) is one passage over and over.
 */
function watchForRunaway(span: number): (piece: string) => boolean {
  let total = 0;
  let blanks = 0;
  let pieces = 0;
  let recent = '';
  return (piece) => {
    if (!piece) return false;
    total += piece.length;
    blanks = piece.trim() ? 0 : blanks + piece.length;
    if (blanks > BLANK_RUN || total > MOST_CHARACTERS) return true;
    recent += piece;
    if (++pieces % span > 0) return false;
    const text = recent;
    recent = '';
    return isOnePassageRepeated(text);
  };
}

function isOnePassageRepeated(text: string): boolean {
  const longest = Math.floor(text.length / REPEATS);
  const period = text.indexOf(text.slice(0, longest), 1);
  return period > 0 && period <= longest && text.startsWith(text.slice(period));
}
