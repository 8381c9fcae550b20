/** A conversation in the terminal. */
import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { isKeyRelease, matchesKey } from '@earendil-works/pi-tui';
import { gist } from '../../agent/clip.ts';
import type { App } from '../../app/app.ts';
import { fileAttachment } from '../../engine/attachments.ts';
import { ModelFlags, rememberFlags } from '../../engine/chat-models.ts';
import type { Activity, ChatView } from '../../protocol/chats.ts';
import { type CommandInfo, commandIn } from '../../protocol/commands.ts';
import type { Attachment } from '../../protocol/events.ts';
import { isImageName } from '../../protocol/images.ts';
import { messageOf, Problem } from '../../protocol/problem.ts';
import { visible } from '../../protocol/visible.ts';
import { pageTo } from '../../server/chat-feed.ts';
import { startExporting } from '../../traces/exporting.ts';
import { activityText } from '../../view/activity.ts';
import { baseName, formatCount } from '../../view/format.ts';
import { submit } from '../actions.ts';
import { newChat } from '../chat-choice.ts';
import type { ChatFlags, SettingFlags } from '../flags.ts';
import { exitOnceDone, whenInterrupted } from '../session.ts';
import { followApprovals } from './approvals.ts';
import { completionFor } from './completion.ts';
import { openQuestions } from './questions.ts';
import { type Foot, openScreen } from './screen.ts';
import { painted } from './styles.ts';
import { openTranscript, type Transcript } from './transcript.ts';

export type TalkFlags = ChatFlags & ModelFlags & SettingFlags;

const OWN: CommandInfo[] = [
  { name: 'attach', hint: 'FILE', description: 'Attach a text file or an image to the next message' },
  { name: 'end', description: 'End the unfinished task, and keep its work' },
  { name: 'new', description: 'Start a new chat' },
  { name: 'quit', description: 'Leave. The chat can be taken up again' },
];
const KEYS = 'Enter sends, Ctrl+J adds a line, Esc interrupts, Ctrl+D leaves. /help lists the commands.';
const CHATS_IN_HISTORY = 20;
const OUTPUT_LINES = 6;

type Shown = { id: string; view: ChatView; transcript: Transcript; ask(view: ChatView | null): void; unwatch(): void };

/** A terminal types a dropped file as its path, in quotes or with escaped spaces. */
function pathsIn(text: string): string[] {
  const words = text.match(/'[^'\n]+'|"[^"\n]+"|(?:\\ |\S)+/g) ?? [];
  return words.map((word) => word.replace(/^(['"])(.*)\1$/, '$2').replace(/\\(?=[ ()'&])/g, ''));
}

function statusLine(folder: string | null, view: ChatView | undefined, attached: Attachment[]): string {
  const { model, usage, grant } = view ?? {};
  const parts = [
    ...attached.map(({ name }) => `[${baseName(name)}]`),
    folder === null ? 'no folder' : baseName(folder),
    grant && `${grant.access} access`,
    model?.name,
    model && usage && `${formatCount(usage.tokens)} of ${formatCount(model.context)}`,
    usage?.tokensPerSecond && `${formatCount(usage.tokensPerSecond)} tokens/s`,
  ];
  return painted(parts.filter(Boolean).join(' · '), 'faint');
}

export async function talk(
  app: App,
  earlier: string | undefined,
  folder: string | null,
  flags: TalkFlags,
): Promise<void> {
  const { engine, store } = app;
  // A chat that was deleted is refused before the terminal is touched.
  if (earlier) engine.chats.view(earlier);
  const screen = openScreen(foot);
  const { editor } = screen;
  const person = openQuestions(screen);
  const leaving = Promise.withResolvers<void>();
  const working = new Set<AbortController>();
  let shown: Shown | undefined;
  let activity: Activity | null = null;
  let attached: Attachment[] = [];

  function foot(): Foot {
    const { status } = shown?.view ?? {};
    const asked = person.lines();
    const isBusy = asked.length === 0 && (status === 'running' || working.size > 0);
    const tail = activity?.output ?? (activity?.text ? '' : gist(activity?.reasoning?.slice(-300) ?? '', 300));
    const notes = [
      ...(isBusy && tail
        ? tail
            .trimEnd()
            .split('\n')
            .slice(-OUTPUT_LINES)
            .map((line) => gist(line, 300))
        : []),
      ...(isBusy ? [`${activity ? gist(activityText(activity, Date.now()), 200) : 'Working'} · Esc interrupts`] : []),
      ...(status === 'paused' ? ['Paused. Type “continue” or a correction, or /end to start afresh.'] : []),
    ];
    return {
      reply: [shown?.transcript.held(), activity?.text].filter(Boolean).join('\n\n'),
      above: [...notes.map((note) => painted(note, 'faint')), ...asked],
      status: statusLine(folder, shown?.view, attached),
    };
  }

  function show(id: string | undefined): void {
    shown?.ask(null);
    shown?.unwatch();
    [shown, activity] = [undefined, null];
    if (!id) return;
    Object.assign(flags, rememberFlags(store, id, ModelFlags.parse(flags)));
    const [view, transcript] = [engine.chats.view(id), openTranscript(app, id, screen)];
    for (const event of pageTo(store.log, engine.chats.get(id).head)) transcript.add(event);
    shown = { id, view, transcript, ask: followApprovals(app, id, screen, person), unwatch: engine.chats.watch(id) };
    shown.ask(view);
  }

  function opened(): string {
    const id = shown?.id ?? newChat(app, folder, flags);
    if (!shown) show(id);
    return id;
  }

  async function ownCommand(name: string, args: string): Promise<void> {
    if (name === 'quit') return leaving.resolve();
    if (name === 'attach') {
      const [path] = existsSync(args) ? [args] : pathsIn(args);
      if (!path) throw new Problem('Name the file: /attach FILE');
      return void attached.push(
        await fileAttachment(store.blobs, path, resolve(path.replace(/^~(?=[\\/])/, app.userHome))),
      );
    }
    if (name === 'end') return shown && engine.drop(shown.id);
    if (shown?.view.status === 'running') throw new Problem('Stop the task first, with Esc.');
    if (shown) person.tell(`\nThis is a new chat. To go back: junior talk --chat ${shown.id}`);
    show(undefined);
  }

  async function send(text: string, signal: AbortSignal): Promise<void> {
    const command = commandIn(text);
    if (command && OWN.some(({ name }) => name === command.name)) return ownCommand(command.name, command.args);
    const dropped = pathsIn(text).filter((path) => isAbsolute(path) && isImageName(path) && existsSync(path));
    const pictures = await Promise.all(dropped.map((path) => fileAttachment(store.blobs, baseName(path), path)));
    const { plan, approvals, effort } = flags;
    const message = { text, attachments: [...attached, ...pictures], planning: plan && undefined, approvals, effort };
    const { sent, forNext } = await submit(
      { app, chat: shown?.id, folder, person, flags, signal, own: OWN },
      message,
      opened,
    );
    attached = [...(sent ? [] : attached), ...(forNext ? [forNext] : [])];
  }

  editor.onSubmit = (text) => {
    if (person.takeText(text) || (text === '' && attached.length === 0)) return;
    editor.addToHistory(text);
    const work = new AbortController();
    working.add(work);
    send(text, work.signal)
      .catch((error: unknown) => {
        screen.print(painted(messageOf(error), 'bad'));
        if (editor.getText() === '') editor.setText(text);
      })
      .finally(() => {
        working.delete(work);
        screen.redraw();
      });
  };

  /** Says whether there was anything to stop. */
  function interrupt(): boolean {
    const isRunning = shown?.view.status === 'running';
    for (const work of working) work.abort(new Problem('It was stopped.'));
    if (shown && isRunning)
      engine.stop(shown.id).catch((error: unknown) => screen.print(painted(messageOf(error), 'bad')));
    return isRunning || working.size > 0;
  }

  screen.onKey((key) => {
    if (isKeyRelease(key) || (editor.isShowingAutocomplete() && !matchesKey(key, 'ctrl+c'))) return false;
    if (person.takeKey(key)) return true;
    if (matchesKey(key, 'escape')) return interrupt();
    const typed = editor.getExpandedText();
    if (matchesKey(key, 'ctrl+d') && typed === '') leaving.resolve();
    else if (!matchesKey(key, 'ctrl+c')) return false;
    else if (typed !== '') {
      editor.addToHistory(typed);
      editor.setText('');
    } else if (!interrupt()) leaving.resolve();
    screen.redraw();
    return true;
  });

  const unsubscribe = app.subscribe((notice) => {
    if (!shown || !('chat' in notice) || notice.chat !== shown.id) return;
    if (notice.notice === 'activity') activity = notice.activity;
    else {
      shown.view = notice.view;
      for (const event of notice.events) shown.transcript.add(event);
      shown.ask(notice.view);
    }
    screen.redraw();
  });
  // The clock of a silent wait.
  const clock = setInterval(() => activity && screen.redraw(), 1_000);
  try {
    startExporting(app, (failure) => {
      screen.print(painted(failure, 'warn'));
      exitOnceDone();
    });
    editor.setAutocompleteProvider(completionFor(app, folder, OWN));
    const recent = engine.chats
      .list()
      .filter(({ grant }) => grant?.folder === folder)
      .slice(0, CHATS_IN_HISTORY);
    const asked = recent.flatMap(({ id }) => store.log.recorded(id, 'task.started')).sort((a, b) => a.id - b.id);
    for (const { text, command = text } of asked) editor.addToHistory(visible(command));
    screen.print(painted(`Junior, in ${folder ?? 'no folder'}\n${KEYS}`, 'faint'));
    show(earlier);
    process.stdin.once('end', leaving.resolve);
    await Promise.race([leaving.promise, whenInterrupted()]);
  } finally {
    clearInterval(clock);
    unsubscribe();
    for (const work of working) work.abort();
    const [id, unsent] = [shown?.id, editor.getExpandedText()];
    show(undefined);
    await screen.close();
    if (unsent.trim()) screen.print(painted(`Not sent:\n${unsent}`));
    if (id) screen.print(painted(`To go on: junior talk --chat ${id}`, 'faint'));
  }
}
