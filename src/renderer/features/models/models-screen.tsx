import type { ReactNode } from 'react';

/** The whole screen. */
export function ModelsScreen(): ReactNode {
  return null;
}
