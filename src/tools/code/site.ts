import type { Code } from '../../code/code.ts';
import type { LanguageServer } from '../../code/servers/server.ts';
import type { FileSite } from '../files/site.ts';

/** `origins` are the folders that the root is a copy of. */
export type CodeSite = FileSite & { code: Code; origins: string[] };

/** With no server, `why` is for the model, and `notice` for the user where they can do something about it. */
export function serverAt(site: CodeSite, path: string): LanguageServer | { why: string; notice?: string } {
  const { server, language } = site.code.servers.serverFor(site, path);
  if (server) return server;
  if (!language) return { why: 'No language server is set up for this language.' };
  const why = `No language server for ${language.name} is installed.`;
  return { why, notice: `${why} Without one, references match by name alone. See Language servers, under Harness.` };
}

/** A server has a third of a tool's time, and what is left is for the answer without it. */
export const serverSeconds = (toolSeconds: number): number => Math.min(45, Math.ceil(toolSeconds / 3));
