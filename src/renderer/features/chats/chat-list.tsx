import './chats.css';
import { Plus, Search } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatStatus, ChatSummary } from '../../../protocol/chats.ts';
import { useRequest } from '../../connection/index.ts';
import { Badge, baseName, ErrorNote, IconButton, Spinner } from '../../kit/index.ts';
import { newChat, openChat, useNavigation } from '../../state/navigation.ts';
import { ChatMenu } from './chat-menu.tsx';

const PAGE = 12;

const MARKS: Record<ChatStatus, ReactNode> = {
  idle: null,
  running: (
    <span className="row accent" role="img" aria-label="running">
      <Spinner />
    </span>
  ),
  waiting: <Badge tone="accent">waiting</Badge>,
  paused: <Badge tone="warn">paused</Badge>,
};

/** The chats by folder, the folder last worked in first. A granted folder is listed even before its first chat. */
export function ChatList(): ReactNode {
  const [query, setQuery] = useState('');
  const searching = query.trim() !== '';
  const all = useRequest('chat/list', {});
  const found = useRequest('chat/list', searching ? { query: query.trim() } : null, { typed: true });
  const grants = useRequest('grant/list', {}).data ?? [];
  const chats = found.data ?? all.data;
  const groups = Map.groupBy(chats ?? [], (chat) => chat.grant?.folder ?? null);
  for (const { folder } of searching ? [] : grants) if (!groups.has(folder)) groups.set(folder, []);

  return (
    <>
      <label className="chat-search row">
        <Search className="muted" />
        <input
          type="search"
          aria-label="Search chats"
          placeholder="Search chats"
          spellCheck={false}
          value={query}
          onChange={({ target }) => setQuery(target.value)}
        />
      </label>
      <div className="chat-list">
        <ErrorNote error={found.error ?? all.error} />
        {[...groups].map(([folder, members]) => (
          <Group
            key={folder}
            folder={folder}
            chats={members}
            granted={folder === null || grants.some((grant) => grant.folder === folder)}
          />
        ))}
        {chats && groups.size === 0 && (
          <p className="chat-list-empty small muted">
            {searching ? 'No chat has those words.' : 'Your chats will be listed here.'}
          </p>
        )}
      </div>
    </>
  );
}

type GroupProps = { folder: string | null; chats: ChatSummary[]; granted: boolean };

function Group({ folder, chats, granted }: GroupProps): ReactNode {
  const current = useNavigation(({ route }) => route.screen === 'chat' && route.chat);
  const [count, setCount] = useState(PAGE);
  const name = folder === null ? 'No folder' : baseName(folder);
  const shown = chats.filter((chat, index) => index < count || chat.status !== 'idle' || chat.id === current);
  return (
    <div>
      <div className="chat-group row small muted">
        <span className="grow truncate" title={folder ?? undefined}>
          {name}
        </span>
        {granted && (
          <IconButton
            small
            icon={Plus}
            label={folder === null ? 'Start a chat with no folder' : `Start a chat in ${name}`}
            onClick={() => newChat(folder)}
          />
        )}
      </div>
      <ul className="plain-list" aria-label={`Chats: ${name}`}>
        {shown.map((chat) => (
          <li key={chat.id} className="chat-item">
            <button
              type="button"
              className="sidebar-link"
              title={chat.title}
              aria-current={chat.id === current ? 'page' : undefined}
              onClick={() => openChat(chat.id)}
            >
              <span className="grow truncate">{chat.title}</span>
              {MARKS[chat.status]}
            </button>
            <ChatMenu chat={chat} label={`Actions for ${chat.title}`} />
          </li>
        ))}
      </ul>
      {shown.length < chats.length && (
        <button type="button" className="sidebar-link small muted" onClick={() => setCount(count + 100)}>
          Show more
        </button>
      )}
    </div>
  );
}
