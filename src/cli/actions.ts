/** The commands that are no message to the model, for `run`, `talk` and editors. */
import type { App } from '../app/app.ts';
import { compactChat, type ModelOffer, modelsOnOffer, switchModel } from '../commands/built-in.ts';
import { expanded, listCommands, readMessage } from '../commands/commands.ts';
import { type ModelFlags, rememberFlags } from '../engine/chat-models.ts';
import { STOPPED } from '../engine/halt.ts';
import { catchUp } from '../engine/rewind/apply.ts';
import { checkpointsOf } from '../engine/rewind/history.ts';
import { previewRewind, rewind } from '../engine/rewind/rewind.ts';
import type { UserMessage } from '../engine/user-messages.ts';
import { listModels } from '../model/describe.ts';
import { findingLines } from '../protocol/approvals.ts';
import type { Action, CommandInfo } from '../protocol/commands.ts';
import type { Attachment } from '../protocol/events.ts';
import { Problem } from '../protocol/problem.ts';
import { reviewTargetOf } from '../protocol/review.ts';
import type { Consent, OnConflict, Rewind } from '../protocol/rewind.ts';
import { findChange } from '../review/git-change.ts';
import { nothingIn, openReviewChat, reviewChange } from '../review/on-request.ts';
import { gapsText, verdictOf } from '../view/findings.ts';
import { BRANCHES_OFFER, planLines, rewindLines } from './consent.ts';
import { askForTrust, type Option, type Person } from './person.ts';
import { EXIT } from './terminal.ts';

/** There is no `chat` before the first message. `signal` stops an action that takes time. */
export type Talk = {
  app: App;
  chat?: string;
  folder: string | null;
  person: Person;
  flags: ModelFlags;
  signal: AbortSignal;
  /** The commands that only this way in has. */
  own?: CommandInfo[];
};

/** `forNext` goes with the next message, so that "fix the first one" means something. */
type Done = { exitCode?: number; forNext?: Attachment };

const CHECKPOINTS_OFFERED = 9;
const NOTHING: Option<undefined> = { label: 'Do nothing', key: 'n', value: undefined, is: 'refusal' };

/** Carries out a command, or sends a message. `open` gives the chat, and is called only for something to send. */
export async function submit(talk: Talk, message: UserMessage, open: () => string): Promise<Done & { sent?: true }> {
  const { app, folder, person } = talk;
  const reading = await readMessage(app, folder, message.text);
  if (reading.is === 'action') return carryOut(talk, reading);
  if (reading.untrusted && !(await askForTrust(app.store, person, reading.untrusted))) return {};
  const chat = open();
  const whole = await expanded(app, chat, message);
  talk.signal.throwIfAborted();
  app.engine.send(chat, whole);
  return { sent: true };
}

export async function carryOut(talk: Talk, { action, args }: { action: Action; args: string }): Promise<Done> {
  const { app, chat, folder, person, own = [] } = talk;
  switch (action) {
    case 'review':
      return review(talk, args);
    case 'compact':
      if (!chat) throw new Problem('There is nothing to compact yet.', undefined, 'Name a chat with --chat.');
      compactChat(app, chat, args);
      return {};
    case 'rewind':
      return goBack(talk);
    case 'model':
      return chooseModel(talk, args);
    case 'help': {
      const commands = [...(await listCommands(app, folder)), ...own];
      person.tell(
        commands.map(({ name, hint, description }) => `/${name}${hint ? ` ${hint}` : ''}: ${description}`).join('\n'),
      );
      return {};
    }
  }
}

async function review({ app, chat, folder, person, flags, signal }: Talk, args: string): Promise<Done> {
  const { engine, store } = app;
  if (folder === null) throw new Problem('/review needs a folder.');
  const change = await findChange(reviewTargetOf(args), { cwd: folder, signal });
  if (change.files.length === 0) {
    person.tell(nothingIn(change));
    return {};
  }
  const access = (chat && engine.chats.view(chat).grant?.access) || 'write';
  const id = openReviewChat(engine, { folder, access }, change, true);
  rememberFlags(store, id, flags);
  signal.addEventListener('abort', () => void engine.runner.halt(id, STOPPED));
  person.tell(`Reviewing ${change.subject}, in chat ${id}.`);
  const outcome = await reviewChange(engine, id, change, engine.services.settings().effort);
  const text = findingLines(outcome.findings);
  person.tell(
    [text, gapsText(outcome), `${verdictOf(outcome)}. ${outcome.failure ?? ''}`.trim()].filter(Boolean).join('\n'),
  );
  const exitCode = outcome.failure ? EXIT.failed : text ? EXIT.findings : EXIT.done;
  return { exitCode, forNext: text ? { name: `What a review of ${change.subject} found`, text } : undefined };
}

async function goBack(talk: Talk): Promise<Done> {
  const { app, chat, person } = talk;
  const { engine, store } = app;
  const known = chat ? checkpointsOf(store, engine.chats.get(chat)).slice(-CHECKPOINTS_OFFERED).reverse() : [];
  if (!chat || known.length === 0)
    throw new Problem('There is no task to rewind.', undefined, 'Name a chat with --chat.');
  if (engine.chats.view(chat).status === 'running') throw new Problem('Stop the task first.');
  await catchUp(engine, chat);
  const options = known.map(({ id, kind, label }) => ({
    label:
      kind === 'rewind'
        ? 'Before a rewind, which undoes it'
        : `Before ${kind} ${kind === 'task' ? `“${label}”` : label}`,
    value: id,
  }));
  const unattended = known.find(({ kind }) => kind === 'task')?.id;
  const to = await person.choose({ title: 'Go back to where?', options: [...options, NOTHING], unattended });
  if (to === undefined) return {};
  const request: Rewind = { chat, to, files: true, conversation: true, alone: false, conflicts: 'stop' };
  const consent = await consentTo(talk, request, 'Rewind');
  if (!consent) return {};
  const undo = await rewind(engine, { ...request, ...consent });
  person.tell(undo === undefined ? 'There was nothing to rewind.' : 'Rewound. /rewind can undo that too.');
  return {};
}

const CONFLICTS: [OnConflict, string][] = [
  ['keep', 'but keep the files in conflict as they are'],
  ['merge', 'and merge the files in conflict'],
  ['overwrite', 'and overwrite the files in conflict'],
];

/** Shows what a rewind would do, and asks. */
export async function consentTo(
  { app, person }: Pick<Talk, 'app' | 'person'>,
  request: Rewind,
  verb: string,
): Promise<Consent | undefined> {
  const preview = await previewRewind(app.engine, request);
  const { digest, conflicts, refs, branches } = preview;
  const plain: Consent = { digest, branches, conflicts: 'stop' };
  const ways: Option<Consent>[] =
    conflicts.length === 0
      ? [{ label: verb, key: 'y', value: plain }]
      : CONFLICTS.filter(([way]) => way !== 'merge' || conflicts.some(({ merged }) => merged)).map(([way, words]) => ({
          label: `${verb}, ${words}`,
          value: { ...plain, conflicts: way },
        }));
  const withGit = (refs.moves.length > 0 && !branches ? ways : []).map(({ label, value }) => ({
    label: `${label}, with the branches`,
    value: { ...value, branches: true },
  }));
  const lines = [...planLines(preview, app.store.blobs, plain), ...rewindLines(request.chat, preview, BRANCHES_OFFER)];
  return person.choose({
    title: `${verb}?`,
    detail: lines.join('\n'),
    options: [...ways, ...withGit, NOTHING],
    unattended: conflicts.length === 0 ? plain : undefined,
    advice: `Run this in a terminal, or use "junior rewind ${request.chat}".`,
  });
}

/** A chat on a server that the flags name changes its own model, and not the one that Junior has chosen. */
async function offersFor({ app, chat, flags, signal }: Talk): Promise<ModelOffer[]> {
  function pin(model: string | undefined): void {
    flags.model = model;
    if (chat) rememberFlags(app.store, chat, { model });
  }
  const { baseUrl } = flags;
  if (!baseUrl) {
    const offers = await modelsOnOffer(app);
    const isPinned = flags.model !== undefined;
    return offers.map(({ name, current, use }) => ({
      name,
      current: isPinned ? name === flags.model : current,
      async use() {
        if (!current) await use();
        pin(undefined);
      },
    }));
  }
  const names = await listModels({ baseUrl, apiKey: process.env.JUNIOR_API_KEY || undefined }, signal);
  return names.map((name) => ({ name, current: name === (flags.model ?? names[0]), use: async () => pin(name) }));
}

async function chooseModel(talk: Talk, name: string): Promise<Done> {
  const offers = await offersFor(talk);
  const listed = offers.map((offer) => `${offer.name}${offer.current ? ' (in use)' : ''}`).join('\n');
  if (name) talk.person.tell(`The model is now ${await switchModel(offers, name)}.`);
  else talk.person.tell(listed || 'No model is set up. Run "junior model start", or "junior model connect URL".');
  return {};
}
