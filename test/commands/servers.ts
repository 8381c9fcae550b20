import { fileURLToPath } from 'node:url';

const pathOf = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

export const NOTES = pathOf('notes-server.mjs');
export const ODD = pathOf('odd-server.mjs');
export const EVERYTHING = pathOf('../../node_modules/@modelcontextprotocol/server-everything/dist/index.js');
export const FILESYSTEM = pathOf('../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');

/** An `mcpServers` entry that runs a script. */
export function entry(args: string[], env: Record<string, string> = {}) {
  return { command: process.execPath, args, env };
}

export function listOf(servers: Record<string, unknown>) {
  return JSON.stringify({ mcpServers: servers }, null, 2);
}
