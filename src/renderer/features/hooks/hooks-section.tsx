import type { ReactNode } from 'react';

/** A section of the Harness screen. */
export function HooksSection(_props: { folder: string }): ReactNode {
  return null;
}
