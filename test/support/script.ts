import type { WireRequest } from '../../src/protocol/model.ts';

/** `args` given as a string is sent as it is, so it can be broken. `id: null` sends none. */
export type ScriptedCall = { name: string; args: object | string; id?: string | null };

/** One answer of the scripted server. Spread a builder to add to it: `{ ...say('Hi'), pieceSize: 1 }`. */
export type ScriptedReply = {
  reasoning?: string;
  text?: string;
  calls?: ScriptedCall[];
  /** Sent after the above, each as one chunk's `delta`. */
  deltas?: object[];
  /** Send `text` unchanged even when the request asks for constrained calls. */
  verbatim?: boolean;
  /** `null` closes the stream cleanly with no finish reason. */
  finish?: string | null;
  /** Wins over the counted usage; `null` reports none. */
  usage?: { prompt?: number; cached?: number; output?: number } | null;
  /** An HTTP error in place of a stream. */
  error?: { status: number; body: object | string; headers?: Record<string, string> };
  /** Holds the response headers back for so many milliseconds, or until the promise settles. */
  wait?: number | Promise<unknown>;
  /** Holds the first chunk back in the same way, with the headers sent. */
  prefill?: number | Promise<unknown>;
  /** What happens in place of the finish, once all the above is sent. */
  ending?: 'hang' | 'drop' | { error: object | string } | { endless: object };
  /** Characters in each chunk, and the pause between chunks. */
  pieceSize?: number;
  pieceMs?: number;
};

/** A function that returns nothing leaves the request unscripted. `index` counts from 0. */
export type Responder = (
  request: WireRequest,
  index: number,
) => ScriptedReply | undefined | Promise<ScriptedReply | undefined>;

export type Script = (ScriptedReply | Responder)[] | Responder;

export function say(text: string): ScriptedReply {
  return { text };
}

export function call(name: string, args: object | string = {}): ScriptedReply {
  return { calls: [{ name, args }] };
}

/** Several calls in one reply. Under constrained calls they take one reply each. */
export function together(...replies: ScriptedReply[]): ScriptedReply {
  return { calls: replies.flatMap((reply) => reply.calls ?? []) };
}

export function think(reasoning: string, reply: ScriptedReply = {}): ScriptedReply {
  return { ...reply, reasoning };
}

/** An HTTP error with vLLM's body. */
export function refuse(status: number, message: string): ScriptedReply {
  return { error: { status, body: { error: { message, code: status } } } };
}

/** Sends what `reply` holds, then nothing more until the client leaves. */
export function hang(reply: ScriptedReply = {}): ScriptedReply {
  return { ...reply, ending: 'hang' };
}

/** Sends what `reply` holds, then breaks the connection. */
export function drop(reply: ScriptedReply = {}): ScriptedReply {
  return { ...reply, ending: 'drop' };
}

/** Repeats a delta until the client leaves: `endless({ reasoning: 'Hmm. ' })`. */
export function endless(delta: object, reply: ScriptedReply = {}): ScriptedReply {
  return { ...reply, ending: { endless: delta } };
}
