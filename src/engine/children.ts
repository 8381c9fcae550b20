/** A child is a chat like any other, on the same graph and gate, which its owner's run drives to a report. */
import { fillPrompt } from '../agent/prompts.ts';
import type { EventOf, Pause } from '../protocol/events.ts';
import type { FailureKind, Usage } from '../protocol/model.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { secretsOf } from '../workspace/secrets/project.ts';
import type { Chat } from './chats.ts';
import { drive, ending } from './drive.ts';
import { Halt } from './halt.ts';
import { openResources } from './resources.ts';
import type { Child, Run } from './run.ts';
import { setupOf } from './setup.ts';

/** The owner could not go on either, so it pauses, and the child resumes with it. */
const SERVER_AWAY: (FailureKind | undefined)[] = ['unreachable', 'loading', 'busy'];

/** Children can work side by side, and on the same request. */
const driven = new Set<string>();

export async function runChild(owner: Run, child: Child): ReturnType<Run['runChild']> {
  const resources = await openResources(owner, owner.place, owner.signal, child);
  let id = '';
  try {
    const chat = unfinishedChild(owner, child) ?? startChild(owner, child, resources);
    id = chat.id;
    driven.add(id);
    if (chat.state.task?.pause) chat.append({ type: 'task.resumed' });
    const pause = await driveChild(owner, child.label, { ...resources, chat });
    if (pause?.reason === 'hook') throw new Halt(pause);
    if (chat.state.task) chat.append(ending(owner.services.store.blobs, chat.state.task, 'replaced'));
    owner.chat.append({ type: 'child.finished', child: id, usage: usageOf(owner, id) });
    return { child: id, report: chat.state.finished.at(-1)?.report, failure: pause?.message };
  } finally {
    driven.delete(id);
    await resources.close();
  }
}

/** Drives a child's task with what is its `own`, and the rest of its owner's run. Gives the pause that it came to. */
export async function driveChild(
  owner: Run,
  label: string,
  own: Partial<Run> & Pick<Run, 'chat'>,
): Promise<Pause | undefined> {
  const show: Run['show'] = (doing) => {
    const waits = typeof doing === 'object' && (doing?.doing === 'loading' || doing?.doing === 'retrying');
    owner.show(waits ? doing : doing && { doing: 'checking', label });
  };
  const run: Run = { ...owner, ...own, sent: undefined, show, runChild: (child) => runChild(run, child) };
  if (own.chat.state.task) await drive(run, own.chat.state.task);
  const { pause } = own.chat.state.task ?? {};
  if (pause && SERVER_AWAY.includes(pause.failure)) throw new Halt(pause);
  return pause;
}

/** One of this task that was given the same work. A fork may inherit the start of a child that is not its own. */
function unfinishedChild({ chats, chat, services: { store } }: Run, { request }: Child): Chat | undefined {
  const { task, grant } = chat.state;
  if (!task?.children.length) return undefined;
  const stored = grant ? secretsOf(grant.folder).masks().mask(request) : request;
  return task.children
    .flatMap((id) => (!driven.has(id) && store.chats.get(id) ? chats.get(id) : []))
    .find(({ state }) => state.owner === chat.id && (state.task ?? state.finished.at(-1))?.request.text === stored);
}

function startChild(owner: Run, child: Child, { hub }: Pick<Run, 'hub'>): Chat {
  const { label, request: text, effort, report } = child;
  const { grant, setup } = owner.chat.state;
  // The owner's list of tools is written into its `constrained` prompt.
  const { constrained: _, ...kept } = setup.prompts;
  const prompts = { ...owner.services.settings().prompts, ...kept };
  const chat = owner.chats.blank(label, false);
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

/** A stream that Junior cut has no count from the server, and is guessed at. */
export function usageOf({ services: { store } }: Run, id: string): Usage {
  const requests = store.log.recorded(id, 'model.requested');
  const guess = ({ id: at, reply }: EventOf<'model.replied'>): Usage => ({
    prompt: requests.findLast((request) => request.id < at)?.estimate ?? 0,
    output: estimateTokens(reply.reasoning + reply.text + reply.calls.map(({ args }) => JSON.stringify(args)).join()),
  });
  const counts = [
    ...store.log.recorded(id, 'model.replied').map((event) => event.usage ?? guess(event)),
    ...store.log.recorded(id, 'model.consulted').flatMap(({ usage }) => usage ?? []),
  ];
  const sum = (count: 'prompt' | 'output'): number => counts.reduce((all, usage) => all + usage[count], 0);
  return { prompt: sum('prompt'), output: sum('output') };
}
