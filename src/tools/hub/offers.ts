/** What a server offers to the user, beside the tools that it offers to the model: resources and prompts. */
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { Prompt, Resource } from '@modelcontextprotocol/sdk/types.js';
import { messageOf } from '../../protocol/problem.ts';

export type Offers = { resources: Resource[]; prompts: Prompt[] };

const MOST_PAGES = 20;
const ASKING = { timeout: 10_000 };

async function allPages<Page extends { nextCursor?: string }>(
  ask: (cursor?: string) => Promise<Page>,
): Promise<Page[]> {
  const pages = [await ask()];
  for (let cursor = pages[0]?.nextCursor; cursor && pages.length < MOST_PAGES; cursor = pages.at(-1)?.nextCursor)
    pages.push(await ask(cursor));
  return pages;
}

/** Never fails: a list that cannot be read costs only itself, and its fault goes to the log. */
export async function listOffers(client: Client, log: (text: string) => void): Promise<Offers> {
  const has = client.getServerCapabilities();
  const without = (what: string) => (error: unknown) => {
    log(`Its ${what} could not be listed: ${messageOf(error)}\n`);
    return [];
  };
  const [resources, prompts] = await Promise.all([
    has?.resources && allPages((cursor) => client.listResources({ cursor }, ASKING)).catch(without('resources')),
    has?.prompts && allPages((cursor) => client.listPrompts({ cursor }, ASKING)).catch(without('prompts')),
  ]);
  return {
    resources: resources?.flatMap((page) => page.resources) ?? [],
    prompts: prompts?.flatMap((page) => page.prompts) ?? [],
  };
}
