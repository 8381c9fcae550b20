import { onTestFinished } from 'vitest';
import { type App, openApp } from '../../src/app/app.ts';
import type { UserMessage } from '../../src/engine/user-messages.ts';
import type { Decision } from '../../src/protocol/approvals.ts';
import type { EventBody, EventOf } from '../../src/protocol/events.ts';
import type { Access } from '../../src/protocol/files.ts';
import type { Endpoint } from '../../src/protocol/model.ts';
import { Settings } from '../../src/protocol/settings.ts';
import { scratch } from './folders.ts';

type Options = {
  /** To open the same data folder again, as after a restart. */
  home?: string;
  userHome?: string;
  /** The reviewer and attempts are off unless a test turns them on. */
  settings?: Record<string, unknown>;
  endpoint?: Partial<Endpoint>;
  unattended?: boolean;
};

/** The real engine, in this process, on a scratch data folder, with `model` as its server. */
export function openJunior(model: { baseUrl: string }, options: Options = {}) {
  const places = { home: options.home ?? scratch(), userHome: options.userHome ?? scratch() };
  const app = openApp(places, () => ({
    models: { endpoint: async () => ({ baseUrl: model.baseUrl, ...options.endpoint }) },
    unattended: options.unattended ?? false,
  }));
  const limits = { attempts: 1, ...(options.settings?.limits as object) };
  if (!options.home || options.settings)
    app.store.settings.set(Settings.parse({ review: false, ...options.settings, limits }));
  let closed: Promise<void> | undefined;
  const close = () => (closed ??= app.close());
  onTestFinished(close);
  return {
    ...app,
    close,
    /** A new chat, on a stored grant. */
    chat(folder: string | null, access: Access = 'write') {
      if (folder) app.store.grants.put(folder, { folder, access });
      return chatIn(app, app.engine.chats.create(folder ? { folder, access } : null).id);
    },
    reopen: (id: string) => chatIn(app, id),
  };
}

/** Each action resolves to the chat's view, once the task has ended or needs a person. */
function chatIn({ engine, store }: App, id: string) {
  const all = () => store.log.line(engine.chats.get(id).head);
  const settled = () => engine.settled(id);
  const decide = async (decision: Decision) => {
    const { waiting, pause } = engine.chats.view(id);
    if (!waiting) throw new Error(`Nothing is waiting. ${pause?.message ?? ''} ${pause?.detail ?? ''}`);
    await engine.decide(id, waiting.id, decision);
    return settled();
  };
  const send = (text: string, rest: Partial<UserMessage> = {}) => {
    engine.send(id, { text, ...rest });
    return settled();
  };
  return {
    id,
    all,
    settled,
    decide,
    send,
    /** With no plan, and no question that a mode can spare. */
    work: (text: string) => send(text, { planning: false, approvals: 'plan' }),
    approve: () => decide({ verdict: 'approve' }),
    async approveAll() {
      let view = await settled();
      while (view.waiting) view = await decide({ verdict: 'approve' });
      return view;
    },
    resume() {
      engine.resume(id);
      return settled();
    },
    events: <Type extends EventBody['type']>(type: Type) =>
      all().filter((event) => event.type === type) as EventOf<Type>[],
  };
}
