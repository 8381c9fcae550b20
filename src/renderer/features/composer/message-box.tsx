import { Braces, File, type LucideIcon, Plug, SquareSlash } from 'lucide-react';
import { type ClipboardEvent, type KeyboardEvent, type ReactNode, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import { commandsLike, mentionText, TYPED_COMMAND, TYPED_MENTION } from '../../../protocol/commands.ts';
import { useRequest } from '../../connection/index.ts';
import { isComposing, submitOnEnter } from '../../kit/index.ts';

type MessageBoxProps = {
  text: string;
  folder: string | null;
  placeholder: string;
  onChange(text: string): void;
  onPaste(event: ClipboardEvent): void;
};

/** `text` takes the place of what was typed. */
type Mention = { icon: LucideIcon; name: string; note?: string; text: string };

const MOST_SHOWN = 8;

/** The text area, which completes `/command`, and after `@` a file, a symbol or an MCP server's resource. */
export function MessageBox({ text, folder, placeholder, onChange, onPaste }: MessageBoxProps): ReactNode {
  const box = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState<number | null>(null);
  const [chosen, setChosen] = useState(0);
  const before = caret === null ? '' : text.slice(Math.max(0, caret - 200), caret);
  const [named, slashed] = [
    TYPED_MENTION.exec(before)?.[1],
    caret === before.length ? TYPED_COMMAND.exec(before)?.[1] : undefined,
  ];
  const query = slashed ?? named;
  const asked = folder !== null && named !== undefined ? { folder, query: named } : null;
  const files = useRequest('file/complete', asked, { typed: true }).data ?? [];
  // A new project's index may be ready only after the last letter is typed.
  const symbols = useRequest('symbol/complete', asked, { typed: true, pollMs: 1_000 }).data ?? [];
  const resources =
    useRequest('resource/complete', named ? { folder, query: named } : null, { typed: true }).data ?? [];
  const commands = useRequest('command/list', slashed === undefined ? null : { folder }).data ?? [];
  const others: Mention[] = [
    ...symbols.map(({ name, path, line }) => ({
      icon: Braces,
      name,
      note: `${path}:${line}`,
      text: `${name} (${path}:${line})`,
    })),
    ...resources.map(({ name, title }) => ({ icon: Plug, name, note: title, text: name })),
  ];
  const mentions: Mention[] = [
    ...commandsLike(commands, slashed ?? '').map(({ name, hint, description }) => ({
      icon: SquareSlash,
      name: `/${name} ${hint ?? ''}`,
      note: description,
      text: name,
    })),
    ...files
      .slice(0, Math.max(MOST_SHOWN / 2, MOST_SHOWN - others.length))
      .map((name) => ({ icon: File, name, text: mentionText(name) })),
    ...others,
  ].slice(0, Math.max(MOST_SHOWN, slashed === undefined ? 0 : commands.length));
  const active = Math.min(chosen, mentions.length - 1);
  const firstShown = Math.max(0, active + 1 - MOST_SHOWN);

  function complete(mention: Mention): void {
    if (caret === null || query === undefined) return;
    const head = `${text.slice(0, caret - query.length)}${mention.text} `;
    flushSync(() => {
      onChange(head + text.slice(caret));
      setCaret(null);
    });
    box.current?.setSelectionRange(head.length, head.length);
  }

  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>): void {
    const mention = mentions[active];
    const isTypedOut = event.key === 'Enter' && slashed !== undefined && mention?.text === slashed;
    if (mention === undefined || isTypedOut || isComposing(event)) {
      // With nothing typed, the shortcut is left to the waiting approval.
      if (text.trim() !== '' || !(event.ctrlKey || event.metaKey)) submitOnEnter(event);
      return;
    }
    if (event.key === 'ArrowDown') setChosen((active + 1) % mentions.length);
    else if (event.key === 'ArrowUp') setChosen((active + mentions.length - 1) % mentions.length);
    else if (event.key === 'Enter' || event.key === 'Tab') complete(mention);
    else if (event.key === 'Escape') setCaret(null);
    else return;
    event.preventDefault();
  }

  return (
    <>
      {mentions.length > 0 && (
        <div
          id="mentions"
          className="menu framed-large mentions"
          role="listbox"
          aria-label={slashed === undefined ? 'Files and symbols' : 'Commands'}
        >
          {mentions.slice(firstShown, firstShown + MOST_SHOWN).map((mention, index) => (
            <div
              key={`${mention.name} ${mention.note}`}
              id={`mention-${firstShown + index}`}
              className="menu-item"
              role="option"
              tabIndex={-1}
              aria-selected={firstShown + index === active}
              onMouseDown={(event) => {
                event.preventDefault();
                complete(mention);
              }}
            >
              <mention.icon />
              <span className="truncate">{mention.name}</span>
              {mention.note && <span className="grow truncate small muted">{mention.note}</span>}
            </div>
          ))}
        </div>
      )}
      <textarea
        ref={box}
        id="composer"
        // biome-ignore lint/a11y/noAutofocus: a chat is opened to type in it
        autoFocus
        aria-label="Message"
        aria-controls={mentions.length > 0 ? 'mentions' : undefined}
        aria-activedescendant={mentions.length > 0 ? `mention-${active}` : undefined}
        placeholder={placeholder}
        value={text}
        onChange={({ target }) => {
          onChange(target.value);
          setCaret(target.selectionStart);
          setChosen(0);
        }}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
        onBlur={() => setCaret(null)}
      />
    </>
  );
}
