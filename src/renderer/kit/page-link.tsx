import type { ReactNode } from 'react';

/** The host stands by itself, since a long address can hide where it leads. */
export function PageLink({ url }: { url: string }): ReactNode {
  return (
    <div className="stack tight">
      <a href={url} target="_blank" rel="noreferrer noopener">
        Open the page at {new URL(url).host}
      </a>
      <p className="breakable mono small muted">{url}</p>
    </div>
  );
}
