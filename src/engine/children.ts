/** A child is a chat like any other, on the same graph and gate, which its owner's run drives to a report. */
import { fillPrompt } from '../agent/prompts.ts';
import type { FailureKind, Usage } from '../protocol/model.ts';
import { secretsOf } from '../workspace/secrets/project.ts';
import type { Chat, Chats } from './chats.ts';
import { drive, ending } from './drive.ts';
import { Halt } from './halt.ts';
import { openResources } from './resources.ts';
import type { Child, Run } from './run.ts';
import { setupOf } from './setup.ts';

/** The owner could not go on either, so it pauses, and the child resumes with it. */
const SERVER_AWAY: (FailureKind | undefined)[] = ['unreachable', 'loading', 'busy'];

/** Children can work side by side, and on the same request. */
const driven = new Set<string>();

export async function runChild(chats: Chats, owner: Run, child: Child): ReturnType<Run['runChild']> {
  const { store } = owner.services;
  const resources = await openResources(owner, owner.place, owner.signal, child);
  let id = '';
  try {
    const chat = unfinishedChild(chats, owner, child) ?? startChild(chats, owner, child, resources);
    id = chat.id;
    driven.add(id);
    const show: Run['show'] = (doing) => {
      const waits = typeof doing === 'object' && (doing?.doing === 'loading' || doing?.doing === 'retrying');
      owner.show(waits ? doing : doing && { doing: 'checking', label: child.label });
    };
    if (chat.state.task?.pause) chat.append({ type: 'task.resumed' });
    const run: Run = {
      ...owner,
      ...resources,
      chat,
      sent: undefined,
      show,
      runChild: (own) => runChild(chats, run, own),
    };
    if (chat.state.task) await drive(run, chat.state.task);

    const { task } = chat.state;
    if (task?.pause && (task.pause.reason === 'hook' || SERVER_AWAY.includes(task.pause.failure)))
      throw new Halt(task.pause);
    if (task) chat.append(ending(store.blobs, task, 'replaced'));
    owner.chat.append({ type: 'child.finished', child: chat.id, usage: usageOf(owner, chat) });
    return { child: chat.id, report: chat.state.finished.at(-1)?.report, failure: task?.pause?.message };
  } finally {
    driven.delete(id);
    await resources.close();
  }
}

/** One of this task that was given the same work. A fork may inherit the start of a child that is not its own. */
function unfinishedChild(chats: Chats, { chat, services: { store } }: Run, { request }: Child): Chat | undefined {
  const { task, grant } = chat.state;
  const asStored = (): string => (grant ? secretsOf(grant.folder).masks().mask(request) : request);
  return (task?.children ?? [])
    .flatMap((id) => (!driven.has(id) && store.chats.get(id) ? chats.get(id) : []))
    .find(({ state }) => state.owner === chat.id && (state.task ?? state.finished.at(-1))?.request.text === asStored());
}

function startChild(chats: Chats, owner: Run, child: Child, { hub }: Pick<Run, 'hub'>): Chat {
  const { label, request: text, effort, report } = child;
  const { grant, setup } = owner.chat.state;
  // The owner's list of tools is written into its `constrained` prompt.
  const { constrained: _, ...kept } = setup.prompts;
  const prompts = { ...owner.services.settings().prompts, ...kept };
  const chat = chats.blank(label, false);
  // The link comes first: a kill then leaves no chat that its owner's deletion would miss.
  owner.chat.append({ type: 'child.started', child: chat.id, label });
  chat.append(
    { type: 'chat.opened', grant: grant && { ...grant, access: 'read' }, own: true, owner: owner.chat.id },
    {
      type: 'chat.configured',
      setup: { ...setupOf(fillPrompt(prompts, child.system), hub, prompts), overridden: setup.overridden },
    },
    { type: 'task.started', text, attachments: [], planning: false, approvals: 'plan', effort, report },
  );
  return chat;
}

function usageOf({ services: { store } }: Run, { id }: Chat): Usage {
  const calls = [...store.log.recorded(id, 'model.replied'), ...store.log.recorded(id, 'model.consulted')];
  const sum = (count: 'prompt' | 'output'): number => calls.reduce((all, { usage }) => all + (usage?.[count] ?? 0), 0);
  return { prompt: sum('prompt'), output: sum('output') };
}
