import { expect } from 'vitest';
import type { ScriptedServer } from './scripted-server.ts';

/** All that the model was told since its last reply, in the latest request or the one at `index`. */
export function lastTold(model: ScriptedServer, index = -1) {
  const messages = model.requests.at(index)?.body.messages ?? [];
  const since = messages.findLastIndex(({ role }) => role === 'assistant' || role === 'system') + 1;
  return messages
    .slice(since)
    .map(({ content }) => content)
    .join('\n');
}

/** Every request was valid, and begins with the whole of the one before. */
export function expectOnlyGrowth({ requests }: ScriptedServer) {
  expect(requests.flatMap(({ rejected }) => rejected ?? [])).toEqual([]);
  for (const [at, { body }] of requests.slice(1).entries()) {
    const earlier = requests[at]?.body;
    const start = { tools: body.tools, messages: body.messages.slice(0, earlier?.messages.length) };
    expect(JSON.stringify(start)).toBe(JSON.stringify({ tools: earlier?.tools, messages: earlier?.messages }));
  }
}
