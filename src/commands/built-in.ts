/** Junior's own commands, as far as they are the same in every way in. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fillPrompt } from '../agent/prompts.ts';
import { usablePrompts } from '../agent/rewording.ts';
import type { App } from '../app/app.ts';
import { HOW_TO_ACCEPT } from '../checks/proposal.ts';
import { acceptCommands, amend, saveSensors } from '../checks/records.ts';
import type { UserMessage } from '../engine/user-messages.ts';
import { SENSORS_PATH } from '../protocol/checks.ts';
import { Problem } from '../protocol/problem.ts';
import { commandOf } from '../protocol/results.ts';
import type { Choice } from '../protocol/serving.ts';

export const INIT = { name: 'init', description: 'Draft AGENTS.md and the checks from the project', hint: '[wishes]' };

/**
 * The model drafts the guide, and Junior the checks. A person who is there is asked about those during the task. For
 * one who is not, they are written down, but not accepted.
 */
export async function initMessage({ engine, store }: App, chat: string, wishes: string): Promise<UserMessage> {
  const { grant } = engine.chats.view(chat);
  if (!grant || grant.access === 'read') throw new Problem('/init needs a folder that Junior may change.');
  const { folder } = grant;
  const { sensors } = await (await import('../checks/detect/index.ts')).detect(folder);
  if (sensors.length > 0 && !existsSync(join(folder, SENSORS_PATH))) {
    if (engine.services.unattended && grant.access === 'write') {
      saveSensors(store, folder, { sensors });
      acceptCommands(store, folder, []);
      const text = `The project’s checks are drafted in ${SENSORS_PATH}: ${sensors.map(({ name }) => name).join(', ')}.`;
      engine.advance(chat, ({ append }) => append({ type: 'notice.raised', text, terminal: HOW_TO_ACCEPT }));
    } else amend(store, folder, () => ({ proposed: false }));
  }
  const prompts = usablePrompts(engine.services.settings().prompts);
  const commands = sensors.map((sensor) => `- ${commandOf(sensor)}`).join('\n');
  const parts = [fillPrompt(prompts, 'init'), commands && fillPrompt(prompts, 'init-checks', { commands }), wishes];
  return { text: parts.filter(Boolean).join('\n\n') };
}

/** It is a task of its own, so that it can be stopped, and rewound. */
export function compactChat({ engine }: App, chat: string, keep: string): void {
  if (engine.chats.view(chat).status !== 'idle')
    throw new Problem('This chat’s task has not ended. Junior makes room in the middle of a task by itself.');
  if (!engine.chats.get(chat).state.messages.some(({ role }) => role === 'assistant'))
    throw new Problem('There is nothing to compact yet.');
  const command = `/compact ${keep}`.trim();
  engine.send(chat, { text: keep || command, command, compact: true, unplanned: true });
}

export type ModelOffer = { name: string; current: boolean; use(): Promise<unknown> };

/** The chosen server's models, and those that were used before. None of them needs a download unless it was deleted. */
export async function modelsOnOffer({ serving: { requests: ask } }: App): Promise<ModelOffer[]> {
  const { choice, used } = await ask['models/status']({});
  const server = choice?.kind === 'server' ? choice : undefined;
  const probed =
    server && (await Promise.resolve(ask['models/probe']({ baseUrl: server.baseUrl })).catch(() => undefined));
  const served = (probed?.models ?? []).map(
    (model): Choice => ({ kind: 'server', baseUrl: server?.baseUrl ?? '', model }),
  );
  const offers = new Map<string, ModelOffer>();
  for (const one of [...(choice ? [choice] : []), ...served, ...used]) {
    const isElsewhere = one.kind === 'server' && one.baseUrl !== server?.baseUrl;
    const name = `${one.model ?? 'model'}${isElsewhere ? `@${new URL(one.baseUrl).host}` : ''}`;
    const use = async (): Promise<unknown> =>
      one.kind === 'server' ? ask['models/connect'](one) : ask['models/start']({ choice: one, update: false });
    if (!offers.has(name)) offers.set(name, { name, current: one === choice, use });
  }
  return [...offers.values()];
}

/** By a model's whole name, or by a part that fits only one. Gives the whole name. */
export async function switchModel(offers: ModelOffer[], wanted: string): Promise<string> {
  const fitting = offers.filter(({ name }) => name.toLowerCase().includes(wanted.toLowerCase()));
  const offer = fitting.find(({ name }) => name === wanted) ?? (fitting.length === 1 ? fitting[0] : undefined);
  if (!offer) {
    const names = (fitting.length > 0 ? fitting : offers).map(({ name }) => name).join(', ');
    const cause = `${fitting.length > 0 ? 'More than one' : 'No'} model fits “${wanted}”.`;
    throw new Problem(names ? `${cause} There are: ${names}.` : `${cause} Set one up first.`);
  }
  if (!offer.current) await offer.use();
  return offer.name;
}
