import type { ReactNode } from 'react';

/** The "MCP servers" page of Settings. */
export function ServersSection(): ReactNode {
  return null;
}
