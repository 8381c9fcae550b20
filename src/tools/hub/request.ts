/** How Junior calls a tool of any MCP server, its own or an outside one. */

import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { CallToolRequest } from '@modelcontextprotocol/sdk/types.js';
import type { FormAnswer, ServerQuestion } from '../../protocol/forms.ts';
import { Problem } from '../../protocol/problem.ts';
import { LONGEST_TIMER_MS } from '../../system/processes/run.ts';
import { Answer } from './answer.ts';

export const CLIENT = { name: 'junior', version: '1' };

/** `until` withdraws the question. */
export type AskUser = (question: ServerQuestion, until: AbortSignal) => Promise<FormAnswer>;

/** `seconds` is the longest silence: each report of progress starts it anew. */
export type Calling = { seconds: number; signal?: AbortSignal; onOutput?(text: string): void; askUser?: AskUser };

/** The server is told when the call is stopped or runs out of time. While it is `excused`, silence is no fault. */
export async function callTool(
  client: Client,
  params: CallToolRequest['params'],
  { seconds, signal, onOutput }: Calling,
  excused: () => boolean = () => false,
): Promise<Answer> {
  signal?.throwIfAborted();
  // The SDK never takes its listener off a signal, so it gets one that lives no longer than the call.
  const call = new AbortController();
  const stop = (): void => call.abort(signal?.reason);
  const silence = new Problem(
    `${params.name} gave no sign of life for ${seconds} s and was cancelled. It may have done part of its work.`,
  );
  const timer = setTimeout(
    () => void (excused() ? timer.refresh() : call.abort(silence)),
    Math.min(seconds * 1000, LONGEST_TIMER_MS),
  );
  signal?.addEventListener('abort', stop);
  try {
    return await client.request({ method: 'tools/call', params }, Answer, {
      signal: call.signal,
      timeout: LONGEST_TIMER_MS,
      onprogress({ message }) {
        timer.refresh();
        if (message) onOutput?.(message);
      },
    });
  } catch (error) {
    throw call.signal.aborted ? call.signal.reason : error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
  }
}
