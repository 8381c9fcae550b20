import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { SERVER_LIST_LIMIT } from '../../protocol/outside-servers.ts';
import { messageOf, Problem } from '../../protocol/problem.ts';
import { readText } from '../../workspace/text.ts';
import { type Listed, readServerList, type ServerList } from './server-list.ts';

/** Where both name a server, the later file wins. */
const FILES = ['.mcp.json', '.junior/mcp.json'];

export type ProjectList = ServerList & { files: string[]; hash: string };

/** The servers that a project asks for. `hash` covers all that would run, and not how the files are laid out. */
export function readProjectServers(folder: string): ProjectList {
  const servers = new Map<string, Listed>();
  const files: string[] = [];
  const problems: string[] = [];
  for (const file of FILES) {
    const size = sizeOf(join(folder, file));
    if (size === undefined) continue;
    files.push(file);
    try {
      const text = size > 4 * SERVER_LIST_LIMIT ? undefined : readText(join(folder, file));
      if (text === undefined) throw new Problem('It is not a text file, or is far too large for a server list.');
      const list = readServerList(text);
      for (const server of list.servers) servers.set(server.name, server);
      problems.push(...list.problems.map((problem) => `${file}: ${problem}`));
    } catch (error) {
      problems.push(`${file}: ${messageOf(error)}`);
    }
  }
  const all = [...servers.values()];
  return { servers: all, files, problems, hash: hash('sha256', JSON.stringify(all)) };
}

function sizeOf(path: string): number | undefined {
  try {
    const found = statSync(path);
    return found.isFile() ? found.size : undefined;
  } catch {
    return undefined;
  }
}
