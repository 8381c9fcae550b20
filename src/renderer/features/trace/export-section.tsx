import type { ReactNode } from 'react';

/** The "Traces" page of Settings. */
export function ExportSection(): ReactNode {
  return null;
}
