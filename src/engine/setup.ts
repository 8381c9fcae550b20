/** Settles what a chat's requests start with: the model, the system prompt and the tools. */
import { isDeepStrictEqual } from 'node:util';
import { fillPrompt, PROMPTS } from '../agent/prompts.ts';
import { listTools } from '../agent/reply/constrained.ts';
import { startingGuides } from '../guides/prompt.ts';
import { setUpModel } from '../model/setup.ts';
import type { EventBody, Setup } from '../protocol/events.ts';
import type { Effort, ModelSetup } from '../protocol/model.ts';
import { recall } from './memory.ts';
import type { Run } from './run.ts';
import type { Services } from './services.ts';
import type { Workbench } from './workbench.ts';

const MEMORY_SHARE = 0.05;

export async function composeSetup(
  services: Services,
  { project, hub }: Workbench,
  model: ModelSetup,
): Promise<{ setup: Setup; notices: string[] }> {
  const overrides = services.settings().prompts;
  const wording = { ...PROMPTS, ...overrides };
  const tools = hub.tools();
  const facts = recall(services, project?.grant.folder ?? null, model.context * MEMORY_SHARE);
  const { home } = services.store;
  const guidance = await startingGuides({
    root: project?.workspace.root ?? null,
    home,
    userHome: services.userHome,
    context: model.context,
    prompts: wording,
  });
  const system = [
    fillPrompt(wording, project ? 'system' : 'system-no-folder'),
    guidance.text,
    facts.length > 0 && fillPrompt(wording, 'memory', { facts: facts.map((fact) => `- ${fact}`).join('\n') }),
  ];
  const setup = {
    system: system.filter(Boolean).join('\n\n'),
    tools,
    prompts: { ...wording, constrained: fillPrompt(wording, 'constrained', { tools: listTools(tools) }) },
    overridden: Object.keys(overrides),
    guides: guidance.guides,
  };
  return { setup, notices: guidance.notices };
}

/** Records the model and the limits if they are new. The way to call stays as it was for as long as the model does. */
export async function chooseModel(run: Run, effort: Effort): Promise<ModelSetup> {
  const endpoint = await run.endpoint();
  const found = await setUpModel(endpoint, effort, run.signal);
  const before = run.chat.state;
  const model = {
    ...found,
    calls: endpoint.calls ?? (before.model?.name === found.name ? before.model.calls : found.calls),
  };
  const { limits } = run.services.settings();
  const same = JSON.stringify([model, limits]) === JSON.stringify([before.model, before.limits]);
  if (!same) run.chat.append({ type: 'model.chosen', model, limits });
  return model;
}

/** A chat keeps its setup, and so the server's cache, unless a task begins with other tools than the last one had. */
export async function configure(run: Run, model: ModelSetup): Promise<void> {
  const { setup, task } = run.chat.state;
  const fresh = task?.node === 'brief';
  const notices = fresh ? [...run.hub.notices] : [];
  const events: EventBody[] = [];
  if (!setup || (fresh && !isDeepStrictEqual(setup.tools, JSON.parse(JSON.stringify(run.hub.tools()))))) {
    const composed = await composeSetup(run.services, run, model);
    events.push({ type: 'chat.configured', setup: composed.setup });
    notices.push(...composed.notices);
  }
  run.chat.append(...events, ...notices.map((text) => ({ type: 'notice.raised' as const, text })));
}
