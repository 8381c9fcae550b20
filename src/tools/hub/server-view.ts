import { hash } from 'node:crypto';
import type { ServerId, ServerView } from '../../protocol/outside-servers.ts';
import { estimateTokens } from '../../protocol/sizes.ts';
import type { ConnectionState } from './connection.ts';
import type { Listed } from './server-list.ts';

/** A server that Junior knows of: the user's own, a project's, or one that an editor has `lent`. */
export type Entry = Listed & ServerId & { trusted: boolean; lent?: boolean; about?: string };

export function viewOf(entry: Entry, state: ConnectionState | undefined, toolsOff: string[]): ServerView {
  const { name, folder, launch, about } = entry;
  const tools = (state?.tools ?? []).map(({ name: tool, description, parameters, readOnly }) => ({
    name: tool,
    description,
    readOnly,
    on: !toolsOff.includes(tool),
    tokens: estimateTokens(JSON.stringify({ name: namesOf(name, tool).name, description, parameters })),
  }));
  const tokens = tools.reduce((sum, tool) => sum + (tool.on ? tool.tokens : 0), 0);
  const resting = entry.trusted ? 'idle' : 'untrusted';
  const status = entry.enabled ? (state?.status ?? resting) : 'off';
  return { name, folder, launch, about, status, failure: state?.failure, tools, tokens };
}

const LONGEST_NAME = 64;

/**
 * An outside tool's name as the model and rules know it. Model servers take only short ASCII names; one that
 * had to be altered ends in a hash, so that it stays distinct.
 */
export function namesOf(server: string, tool: string): { name: string; realName?: string } {
  const whole = `mcp__${server}__${tool}`;
  const plain = whole.replace(/[^\w-]/g, '_');
  if (plain === whole && whole.length <= LONGEST_NAME && !server.includes('__')) return { name: whole };
  const mark = hash('sha256', JSON.stringify([server, tool])).slice(0, 6);
  return { name: `${plain.slice(0, LONGEST_NAME - 7)}_${mark}`, realName: whole };
}

/** Whether a tool's name, or a rule's pattern for such names, is this server's. */
export function isToolOf(server: string, name: string): boolean {
  const prefix = `mcp__${server}__`;
  const altered = prefix.replace(/[^\w-]/g, '_').slice(0, LONGEST_NAME - 7);
  return [prefix, altered].some((each) => `${name}__`.startsWith(each));
}
