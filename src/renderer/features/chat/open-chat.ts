import { create } from 'zustand';
import type { Activity, ChatView } from '../../../protocol/chats.ts';
import type { ChatEvent } from '../../../protocol/events.ts';
import type { Notice } from '../../../protocol/wire.ts';
import { call, onNotice, useConnection } from '../../connection/index.ts';

type OpenChat = {
  view: ChatView | null;
  /** The pages loaded so far, oldest first. */
  events: ChatEvent[];
  /** The first event of each page that has had another put before it. */
  seams: number[];
  error?: unknown;
};

const CLOSED: OpenChat = { view: null, events: [], seams: [], error: undefined };

/** The chat on screen. */
export const useOpenChat = create<OpenChat>(() => CLOSED);

/** Kept apart from the chat, so that a streamed token redraws only what shows it. */
export const useActivity = create<{
  activity: Activity | null;
  /** The last activity that had text. The list drops a stream's row one render after the stream has ended. */
  streamed?: Activity;
}>(() => ({ activity: null }));

function show(activity: Activity | null): void {
  useActivity.setState(activity?.text ? { activity, streamed: activity } : { activity });
}

/** Keeps both stores true to a chat, across rewinds and reconnections, until the returned function is called. */
export function watchChat(chat: string): () => void {
  let watching = true;
  /** Notices that arrive while the chat is being opened. */
  let held: Notice[] | undefined;

  async function open(after?: number): Promise<void> {
    const backlog: Notice[] = [];
    held = backlog;
    try {
      const { view, events, reset, activity } = await call('chat/open', { chat, after });
      if (!watching) return;
      const kept = after === undefined || reset ? CLOSED : useOpenChat.getState();
      useOpenChat.setState({ view, events: [...kept.events, ...events], seams: kept.seams, error: undefined });
      show(activity);
    } catch (error) {
      if (watching && useConnection.getState().state === 'open') useOpenChat.setState({ ...CLOSED, error });
      return;
    } finally {
      held = undefined;
    }
    const last = useOpenChat.getState().events.at(-1)?.id ?? 0;
    for (const notice of backlog)
      if (notice.notice === 'chat' && notice.events.some(({ id }) => id > last)) hear(notice);
  }

  function hear(notice: Notice): void {
    if (notice.notice === 'changed' || notice.chat !== chat) return;
    const { events } = useOpenChat.getState();
    if (held) held.push(notice);
    else if (notice.notice === 'activity') {
      // Streamed text stays until the event that says how its reply ended takes its place.
      if (notice.activity || !useActivity.getState().activity?.text) show(notice.activity);
    } else if (notice.events.length > 0 && notice.events[0]?.parent !== events.at(-1)?.id) void open();
    else {
      const ended = notice.events.some(({ type }) => type === 'model.replied' || type === 'model.failed');
      if (ended || notice.view.status !== 'running') show(null);
      useOpenChat.setState({
        view: notice.view,
        events: notice.events.length > 0 ? [...events, ...notice.events] : events,
      });
    }
  }

  const stopHearing = onNotice(hear);
  const stopReconnecting = useConnection.subscribe(({ state }, before) => {
    if (state === 'open' && before.state === 'lost') void open(useOpenChat.getState().events.at(-1)?.id);
    if (state === 'lost') show(null);
  });
  void open();
  return () => {
    watching = false;
    stopHearing();
    stopReconnecting();
    useOpenChat.setState(CLOSED);
    show(null);
  };
}

/** Puts the page before the loaded ones in front of them. */
export async function loadEarlier(): Promise<void> {
  const {
    view,
    events: [first],
  } = useOpenChat.getState();
  if (!view || !first || first.parent === null) return;
  const page = await call('chat/earlier', { chat: view.id, before: first.id });
  useOpenChat.setState(({ events, seams }) =>
    events[0] === first ? { events: [...page, ...events], seams: [...seams, first.id] } : {},
  );
}
