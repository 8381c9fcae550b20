import { message } from '../agent/messages.ts';
import { renderConversation } from '../agent/render.ts';
import { streamReply } from '../model/client.ts';
import { setUpModel } from '../model/setup.ts';
import { openChatPlace, openResources } from './resources.ts';
import type { Run } from './run.ts';
import { composeSetup } from './setup.ts';

/** Has the server read a new chat's system prompt and tools, so that the first real request finds them cached. */
export async function warmUp(
  context: Pick<Run, 'services' | 'features'>,
  folder: string | null,
  signal: AbortSignal,
): Promise<void> {
  const { services } = context;
  const { effort, limits } = services.settings();
  if (folder) services.code.symbols.buildSoon(folder, 0);
  const endpoint = await services.models.endpoint(signal);
  const model = await setUpModel(endpoint, effort, signal);
  // Every level of access has the same prompt, and this one makes no private copy.
  const place = folder ? await openChatPlace(context, 'warm-up', { folder, access: 'read' }, () => ({})) : undefined;
  const resources = await openResources(context, place, signal);
  try {
    const { setup } = await composeSetup({ ...context, ...resources }, model);
    const request = renderConversation({
      model,
      ...setup,
      messages: [message({ role: 'user', text: '.' })],
      maxTokens: 1,
    });
    const warming = context.features.map((feature) => place && feature.warm?.(services, place, signal));
    await Promise.allSettled([streamReply(endpoint, request, { signal, limits }), ...warming]);
  } finally {
    await Promise.all([resources.close(), place?.close()]);
  }
}
