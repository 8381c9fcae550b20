import type { Access } from '../../src/protocol/files.ts';
import { Rewind } from '../../src/protocol/rewind.ts';
import { rewindRoutes } from '../../src/server/routes/chats.ts';
import { openJunior } from '../support/junior.ts';
import { scriptedModel } from '../support/model.ts';
import { call, type ScriptedReply, say } from '../support/script.ts';

export const write = (path: string, content: string) => call('write_file', { path, content });

/** A chat whose model does as each test tells it, with the window's rewind requests. */
export async function rewindable(folder: string, access: Access = 'write') {
  const replies: ScriptedReply[] = [];
  const model = await scriptedModel(() => replies.shift());
  const junior = openJunior(model);
  const routes = rewindRoutes(junior);

  function within(chat: ReturnType<typeof junior.chat>) {
    const request = (params: Partial<Rewind>) => Rewind.parse({ chat: chat.id, ...params });
    return {
      ...chat,
      /** Runs a task of these calls, and gives its checkpoint. */
      async task(text: string, ...calls: ScriptedReply[]) {
        replies.push(...calls, say('Done.'));
        await chat.work(text);
        await chat.approveAll();
        return chat.events('task.started').at(-1)?.id;
      },
      /** Runs a plan with one step for each call, and gives the steps' checkpoints. */
      async planned(...calls: ScriptedReply[]) {
        const steps = calls.map((_, index) => `Part ${index + 1}`);
        replies.push(call('plan', { steps }), ...calls.flatMap((step) => [step, say('Did it.')]), say('All done.'));
        await chat.send('Do it in steps');
        await chat.approveAll();
        replies.length = 0;
        return chat.events('step.started').map(({ id }) => id);
      },
      asked: () => chat.events('task.started').map(({ text }) => text),
      lastRewind: () => chat.events('chat.rewound').at(-1)?.id ?? 0,
      preview: async (params: Partial<Rewind>) => routes['rewind/preview'](request(params)),
      rewind: async (params: Partial<Rewind>) => routes['rewind/run'](request(params)),
      pending: async () => routes['copy/preview']({ chat: chat.id }),
      apply: async (params: Partial<Rewind> = {}) => routes['copy/apply'](request(params)),
    };
  }

  const chat = within(junior.chat(folder, access));
  const fork = async (params: Partial<Rewind>) =>
    within(junior.reopen(await routes['rewind/fork'](Rewind.parse({ chat: chat.id, ...params }))));
  return { junior, model, replies, routes, chat, fork };
}
