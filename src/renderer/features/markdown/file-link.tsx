import './markdown.css';
import { createContext, type ReactNode, use } from 'react';
import { openFile } from '../../shell/navigation.ts';

/** The chat whose folder paths are relative to; null where there is no folder. */
export const FileLinks = createContext<string | null>(null);

/** Opens a file in the user's editor. */
export function FileLink({ path, line, children }: { path: string; line?: number; children?: ReactNode }): ReactNode {
  const chat = use(FileLinks);
  const shown = children ?? <code>{line ? `${path}:${line}` : path}</code>;
  if (chat === null) return shown;
  return (
    <button
      type="button"
      className="file-link"
      title={`Open ${path} in your editor`}
      onClick={() => openFile(chat, path, line)}
    >
      {shown}
    </button>
  );
}
