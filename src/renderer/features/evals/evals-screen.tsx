import type { ReactNode } from 'react';

/** The whole screen. */
export function EvalsScreen(): ReactNode {
  return null;
}
