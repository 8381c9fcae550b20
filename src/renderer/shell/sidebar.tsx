import { Command, Ellipsis, FolderPlus, SquarePen, Upload } from 'lucide-react';
import type { ReactNode } from 'react';
import { ChatList } from '../features/chats/chat-list.tsx';
import { grantAndChat } from '../features/grants/grant-dialog.tsx';
import { openPalette, SCREEN_LINKS } from '../features/palette/palette.tsx';
import { importChat } from '../features/trace/archive.ts';
import { IconButton, Menu, MenuItem } from '../kit/index.ts';
import { go, newChat, useNavigation } from '../state/navigation.ts';

export function Sidebar(): ReactNode {
  const current = useNavigation(({ route }) => route.screen);
  return (
    <nav className="sidebar" aria-label="Sidebar">
      <div className="sidebar-bar row">
        <strong className="grow">Junior</strong>
        <Menu trigger={<IconButton icon={Ellipsis} label="More" />}>
          <MenuItem icon={FolderPlus} onSelect={() => grantAndChat()}>
            Grant a folder…
          </MenuItem>
          <MenuItem icon={Upload} onSelect={importChat}>
            Import a chat…
          </MenuItem>
          <MenuItem icon={Command} onSelect={openPalette}>
            Command palette
          </MenuItem>
        </Menu>
        <IconButton icon={SquarePen} label="New chat" onClick={() => newChat()} />
      </div>
      <ChatList />
      <div className="sidebar-screens">
        {SCREEN_LINKS.map(({ screen, label, icon: Icon }) => (
          <button
            key={screen}
            type="button"
            className="sidebar-link"
            aria-current={screen === current ? 'page' : undefined}
            onClick={() => go({ screen })}
          >
            <Icon /> {label}
          </button>
        ))}
      </div>
    </nav>
  );
}
