import { message } from '../agent/messages.ts';
import { renderConversation } from '../agent/render.ts';
import { streamReply } from '../model/client.ts';
import { setUpModel } from '../model/setup.ts';
import type { Services } from './services.ts';
import { composeSetup } from './setup.ts';
import { openProject, openWorkbench } from './workbench.ts';

/** Has the server read a new chat's system prompt and tools, so that the first real request finds them cached. */
export async function warmUp(services: Services, folder: string | null, signal: AbortSignal): Promise<void> {
  const { effort, limits } = services.settings();
  const endpoint = await services.models.endpoint(signal);
  const model = await setUpModel(endpoint, effort, signal);
  // Every level of access has the same prompt, and this one makes no private copy.
  const project = folder ? await openProject(services, { folder, access: 'read' }, 'warm-up', { signal }) : undefined;
  const bench = await openWorkbench(services, project, signal);
  try {
    const { setup } = await composeSetup(services, bench, model);
    const request = renderConversation({
      model,
      ...setup,
      messages: [message({ role: 'user', text: '.' })],
      maxTokens: 1,
    });
    await streamReply(endpoint, request, { signal, limits });
  } finally {
    await bench.close();
  }
}
