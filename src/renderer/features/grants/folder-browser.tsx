import './grants.css';
import { CornerLeftUp, Folder } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { FolderListing } from '../../../protocol/chats.ts';
import { useRequest } from '../../connection/index.ts';
import { ErrorNote, Field, Input, isComposing } from '../../kit/index.ts';

function child({ path }: FolderListing, name: string): string {
  const separator = path.startsWith('/') ? '/' : '\\';
  return path.endsWith(separator) ? path + name : path + separator + name;
}

type BrowserState = {
  typed: string | undefined;
  listing?: FolderListing;
  error: unknown;
  type(path: string): void;
  browse(path: string): void;
};

/** The state of a `FolderBrowser`. The folder that it points at is `typed`, or else the listed one. */
export function useFolderBrowser(): BrowserState {
  const [path, setPath] = useState<string>();
  const [typed, type] = useState<string>();
  const { data: listing, error } = useRequest('folder/browse', { path });
  function browse(to: string): void {
    setPath(to);
    type(to);
  }
  return { typed, listing, error, type, browse };
}

/** A browser has no dialog for the folders of the engine's machine, which may be at the far end of SSH. */
export function FolderBrowser({ typed, listing, error, type, browse }: BrowserState): ReactNode {
  const parent = listing?.parent;
  return (
    <>
      <Field label="Folder path">
        <Input
          value={typed ?? listing?.path ?? ''}
          onChange={({ target }) => type(target.value)}
          onKeyDown={(event) => event.key === 'Enter' && !isComposing(event) && typed && browse(typed)}
        />
      </Field>
      <div className="folder-list">
        <ErrorNote error={error} />
        {parent && (
          <button type="button" className="menu-item" onClick={() => browse(parent)}>
            <CornerLeftUp /> Parent folder
          </button>
        )}
        {listing?.folders.map((name) => (
          <button key={name} type="button" className="menu-item" onClick={() => browse(child(listing, name))}>
            <Folder /> <span className="truncate">{name}</span>
          </button>
        ))}
        {listing?.folders.length === 0 && <p className="muted">No folders inside this one.</p>}
      </div>
    </>
  );
}
