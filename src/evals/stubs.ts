import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { defineTool, type Tool } from '../tools/server.ts';
import type { Stub } from './case.ts';
import { argumentsMatch } from './matcher.ts';

/** To the engine, a stub is an outside server's tool: the same policy, time limit and output cap apply. */
export function stubTool({ name, description, parameters, readOnly, results }: Stub): Tool {
  const left = results.map((result) => ({ ...result, times: result.times ?? Infinity }));
  return defineTool({
    name,
    description,
    readOnly,
    args: z.fromJSONSchema(parameters) as z.ZodObject,
    prepare: (args) => ({
      intent: { kind: 'outside', server: 'stubs', readOnly },
      async apply({ signal }) {
        const next = left.find(({ when, times }) => times > 0 && argumentsMatch(when, args));
        if (!next) return { text: `${name} has no result for these arguments.`, failed: true };
        next.times--;
        await sleep(next.delaySeconds * 1000, undefined, { signal });
        if (next.error) return { text: next.error, failed: true };
        return { text: typeof next.result === 'string' ? next.result : JSON.stringify(next.result) };
      },
    }),
  });
}
