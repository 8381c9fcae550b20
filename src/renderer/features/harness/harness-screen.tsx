import type { ReactNode } from 'react';

/** The whole screen. It includes `HooksSection`. */
export function HarnessScreen(): ReactNode {
  return null;
}
