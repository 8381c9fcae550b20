import { Braces, File } from 'lucide-react';
import { type ClipboardEvent, type KeyboardEvent, type ReactNode, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import { useRequest } from '../../connection/index.ts';
import { isComposing, submitOnEnter } from '../../kit/index.ts';

type MessageBoxProps = {
  text: string;
  folder: string | null;
  placeholder: string;
  onChange(text: string): void;
  onPaste(event: ClipboardEvent): void;
};

// Chinese puts no space before a mention; a letter or digit before the sign makes it an address.
const MENTION = /(?<![\w.])@([^\s@]*)$/u;

/** A symbol has its place in `where`. */
type Mention = { name: string; where?: string };

const MOST_SHOWN = 8;

/** The text area, which completes `@file` and `@symbol`. */
export function MessageBox({ text, folder, placeholder, onChange, onPaste }: MessageBoxProps): ReactNode {
  const box = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState<number | null>(null);
  const [chosen, setChosen] = useState(0);
  const query = caret === null ? undefined : MENTION.exec(text.slice(Math.max(0, caret - 200), caret))?.[1];
  const asked = folder !== null && query !== undefined ? { folder, query } : null;
  const files = useRequest('file/complete', asked, { typed: true }).data ?? [];
  // A new project's index may be ready only after the last letter is typed.
  const symbols = useRequest('symbol/complete', asked, { typed: true, pollMs: 1_000 }).data ?? [];
  const mentions: Mention[] = [
    ...files.slice(0, Math.max(MOST_SHOWN / 2, MOST_SHOWN - symbols.length)).map((name) => ({ name })),
    ...symbols.map(({ name, path, line }) => ({ name, where: `${path}:${line}` })),
  ].slice(0, MOST_SHOWN);
  const active = Math.min(chosen, mentions.length - 1);

  function complete({ name, where }: Mention): void {
    if (caret === null || query === undefined) return;
    const head = `${text.slice(0, caret - query.length)}${name} ${where ? `(${where}) ` : ''}`;
    flushSync(() => {
      onChange(head + text.slice(caret));
      setCaret(null);
    });
    box.current?.setSelectionRange(head.length, head.length);
  }

  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>): void {
    const mention = mentions[active];
    if (mention === undefined || isComposing(event)) {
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
        <div id="mentions" className="menu framed-large mentions" role="listbox" aria-label="Files and symbols">
          {mentions.map((mention, index) => (
            <div
              key={`${mention.name} ${mention.where}`}
              id={`mention-${index}`}
              className="menu-item"
              role="option"
              tabIndex={-1}
              aria-selected={index === active}
              onMouseDown={(event) => {
                event.preventDefault();
                complete(mention);
              }}
            >
              {mention.where ? <Braces /> : <File />}
              <span className="truncate">{mention.name}</span>
              {mention.where && <span className="grow truncate small muted">{mention.where}</span>}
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
