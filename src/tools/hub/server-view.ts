import type { ServerId, ServerView } from '../../protocol/outside-servers.ts';
import { estimateTokens } from '../../protocol/tokens.ts';
import type { ConnectionState } from './connection.ts';
import type { Listed } from './server-list.ts';
import { qualifiedName } from './tool-names.ts';

/** A server that Junior knows of: the user's own, or a project's. */
export type Entry = Listed & ServerId & { trusted: boolean; about?: string };

export function viewOf(entry: Entry, state: ConnectionState | undefined, toolsOff: string[]): ServerView {
  const { name, folder, launch, about } = entry;
  const tools = (state?.tools ?? []).map(({ name: tool, description, parameters, readOnly }) => ({
    name: tool,
    description,
    readOnly,
    on: !toolsOff.includes(tool),
    tokens: estimateTokens(JSON.stringify({ name: qualifiedName(name, tool), description, parameters })),
  }));
  const tokens = tools.reduce((sum, tool) => sum + (tool.on ? tool.tokens : 0), 0);
  const resting = entry.trusted ? 'idle' : 'untrusted';
  const status = entry.enabled ? (state?.status ?? resting) : 'off';
  return { name, folder, launch, about, status, failure: state?.failure, tools, tokens };
}
