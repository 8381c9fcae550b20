/** Passes a server's questions on to the person whose call it is working on. */
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import {
  type CallToolRequest,
  type ElicitRequest,
  ElicitRequestSchema,
  UrlElicitationRequiredError,
} from '@modelcontextprotocol/sdk/types.js';
import type { FormAnswer } from '../../protocol/forms.ts';
import { Problem } from '../../protocol/problem.ts';
import { isWebAddress } from '../../protocol/web-address.ts';
import type { Answer } from './answer.ts';
import { type Calling, callTool } from './request.ts';

export const ELICITATION = { elicitation: { form: {}, url: {} } };

type Elicitation = {
  listen(client: Client): void;
  call(client: Client, params: CallToolRequest['params'], calling: Calling): Promise<Answer>;
};

type Open = Calling & { ended: AbortSignal };

export function openElicitation(server: string): Elicitation {
  const calls = new Set<Open>();
  let [asking, answeredAt] = [0, 0];

  async function ask(
    call: Open | undefined,
    params: ElicitRequest['params'],
    withdrawn?: AbortSignal,
  ): Promise<FormAnswer> {
    if (params.mode === 'url' && !isWebAddress(params.url)) return { action: 'decline' };
    if (!call?.askUser) return { action: 'cancel' };
    const what = params.mode === 'url' ? { url: params.url } : { schema: params.requestedSchema };
    const until = AbortSignal.any([call.ended, withdrawn ?? []].flat());
    asking++;
    return call.askUser({ server, message: params.message, ...what }, until).finally(() => {
      asking--;
      answeredAt = Date.now();
    });
  }

  return {
    // A question does not say which call it belongs to, and the latest is the likeliest.
    listen: (client) =>
      client.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => ask([...calls].at(-1), params, signal)),
    async call(client, params, calling) {
      const ending = new AbortController();
      const open = { ...calling, ended: ending.signal };
      const waitsForUser = (): boolean => asking > 0 || Date.now() - answeredAt < calling.seconds * 1_000;
      calls.add(open);
      try {
        return await callTool(client, params, calling, waitsForUser);
      } catch (error) {
        if (!(error instanceof UrlElicitationRequiredError)) throw error;
        for (const page of error.elicitations)
          if ((await ask(open, page)).action !== 'accept')
            throw new Problem('Not done: the server needs the user to visit a page first, and they did not.');
        throw new Problem('Not done yet: the server needed the user to visit a page, and they have. Call it again.');
      } finally {
        calls.delete(open);
        ending.abort();
      }
    },
  };
}
