import './chat.css';
import { MessageSquareOff, PanelRight } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { messageOf } from '../../../protocol/problem.ts';
import { call, useRequest } from '../../connection/index.ts';
import { attempt, Button, Callout, Empty, IconButton, Loading } from '../../kit/index.ts';
import { newChat, showRuns, useNavigation } from '../../state/navigation.ts';
import { useOpenChat, watchChat } from '../../state/open-chat.ts';
import { Dock } from '../approvals/dock.tsx';
import { ChatMenu } from '../chats/chat-list.tsx';
import { Composer } from '../composer/composer.tsx';
import { FolderMenu, FolderName } from '../grants/folder-menu.tsx';
import { TrustBanner } from '../hooks/hook-list.tsx';
import { FileLinks } from '../markdown/file-link.tsx';
import { Reviewing } from '../review/review-outcome.tsx';
import { ApplyBar } from '../rewind/apply-bar.tsx';
import { JobsStrip } from '../servers/jobs-strip.tsx';
import { SandboxNotice } from '../servers/sandbox-notice.tsx';
import { Timeline } from '../timeline/timeline.tsx';
import { SidePanel, shownTab, togglePanel } from './side-panel.tsx';

/** For screen readers, which cannot see a card appear. */
const SPOKEN = {
  idle: '',
  running: 'Junior is working.',
  waiting: 'Junior needs your answer, above the message box.',
  paused: 'The task needs you.',
};

export function ChatScreen({ id }: { id: string }): ReactNode {
  useEffect(() => watchChat(id), [id]);
  const { view, error } = useOpenChat();
  if (view?.id === id) return <Chat chat={view} />;
  if (!error) return <Loading />;
  return (
    <Empty
      icon={MessageSquareOff}
      title="This chat cannot be opened"
      action={<Button onClick={() => newChat()}>Start a new chat</Button>}
    >
      {messageOf(error)}
    </Empty>
  );
}

function Chat({ chat }: { chat: ChatView }): ReactNode {
  const lastTask = useOpenChat(({ rows }) => rows.findLast((row) => row.kind === 'request')?.event);
  const tab = useNavigation(({ panel }) => shownTab(panel, chat));
  const title = useRequest('chat/list', {}).data?.find(({ id }) => id === chat.id)?.title ?? chat.title;
  const folder = chat.grant?.folder ?? null;
  useEffect(() => useNavigation.setState({ folder }), [folder]);

  return (
    <FileLinks value={folder === null ? null : chat.id}>
      <div className="chat-screen">
        <div className="screen">
          <header className="screen-bar row">
            <h1 className="truncate">{title}</h1>
            {folder === null ? (
              <FolderMenu
                folder={null}
                onPick={(picked) => picked && attempt(call('chat/attach', { chat: chat.id, folder: picked }))}
              />
            ) : (
              <FolderName folder={folder} />
            )}
            <span className="grow" />
            <ChatMenu chat={{ ...chat, title }} label="Chat actions" />
            <IconButton
              icon={PanelRight}
              label="Side panel"
              aria-pressed={tab !== null}
              onClick={() => togglePanel(chat)}
            />
          </header>
          {folder !== null && (
            <div className="chat-column chat-banners stack">
              <TrustBanner folder={folder} />
              <SandboxNotice chat={chat} />
            </div>
          )}
          <p className="visually-hidden" role="status">
            {SPOKEN[chat.status]}
          </p>
          <Timeline chat={chat} />
          <div className="chat-column chat-foot stack">
            {folder !== null && <ApplyBar chat={chat} />}
            <JobsStrip chat={chat} />
            <Dock chat={chat} />
            {chat.reviewing ? (
              <Reviewing chat={chat} />
            ) : chat.listed ? (
              <Composer chat={chat} folder={folder} lastTask={lastTask} />
            ) : (
              <Callout
                aside={
                  <Button small onClick={() => showRuns()}>
                    All runs
                  </Button>
                }
              >
                This is the record of an eval round. It cannot be continued.
              </Callout>
            )}
          </div>
        </div>
        {tab && <SidePanel tab={tab} chat={chat} />}
      </div>
    </FileLinks>
  );
}
