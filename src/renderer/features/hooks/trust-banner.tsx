import type { ReactNode } from 'react';

/** At the top of a chat, new or not, that has a folder. */
export function TrustBanner(_props: { folder: string }): ReactNode {
  return null;
}
