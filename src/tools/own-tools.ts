/** Junior's own tools, in the order in which the model is told of them, and the servers that put them to work. */
import { isAbsolute, relative } from 'node:path';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { Grant } from '../protocol/files.ts';
import type { Blobs } from '../protocol/storage.ts';
import type { ToolTraits } from '../protocol/tools.ts';
import { isInside } from '../system/files.ts';
import { secretsOf } from '../workspace/secrets/project.ts';
import { openWorkspace } from '../workspace/workspace.ts';
import { askUser, explore, finishStep, type KeepFact, plan, remember } from './agent.ts';
import { findSymbol } from './code/find.ts';
import { renameSymbol } from './code/rename.ts';
import type { CodeSite } from './code/site.ts';
import { editFile, writeFile } from './files/edit.ts';
import { takeAttempt } from './files/landing.ts';
import { listFiles } from './files/list.ts';
import type { EditSite } from './files/masked.ts';
import { deleteFile, moveFile } from './files/move.ts';
import { readFile } from './files/read.ts';
import { search } from './files/search.ts';
import type { FileSite, OwnOutputs } from './files/site.ts';
import { gitCommit } from './git/commit.ts';
import { gitInspect } from './git/inspect.ts';
import { bindTools, createToolServer, type Tool } from './server.ts';
import { job, runCommand, type ShellSite } from './shell.ts';

export const FILE_TOOLS: Tool<FileSite & EditSite>[] = [
  readFile,
  listFiles,
  search,
  editFile,
  writeFile,
  moveFile,
  deleteFile,
];
export const CODE_TOOLS = [findSymbol, renameSymbol];
export const GIT_TOOLS = [gitInspect, gitCommit];
const SHELL_TOOLS = [runCommand, job];
const AGENT_TOOLS: Tool<KeepFact>[] = [explore, plan, finishStep, askUser, remember];
export const OWN_TOOLS = [...FILE_TOOLS, ...CODE_TOOLS, ...SHELL_TOOLS, ...GIT_TOOLS, ...AGENT_TOOLS];

export function traitsOf({ name }: { name: string }): ToolTraits | undefined {
  return OWN_TOOLS.find((tool) => tool.name === name)?.traits;
}

/** With `sandbox` access, `workspace` is the private copy. `skills` are the folders of the user's own skills. */
type Sites = ShellSite & Pick<CodeSite, 'code' | 'origins'> & { grant: Grant; skills: string[]; keep: KeepFact };

export function ownServers(
  { grant, workspace, shell, ask, skills, keep, code, origins }: Sites,
  only: (tool: Tool) => boolean = () => true,
): Server[] {
  const placed = <Site>(tools: Tool<Site>[]): Tool<Site>[] =>
    grant.access === 'sandbox' ? tools.map((tool) => inCopyOf(grant.folder, tool)) : tools;
  const files = { ...workspace, outputs: shell, skills, secrets: secretsOf(grant.folder), code, origins };
  const servers = {
    files: bindTools(placed([...FILE_TOOLS, ...codeToolsAt(files, only), takeAttempt]), files),
    shell: bindTools(placed(SHELL_TOOLS), { shell, workspace, ask }),
    git: bindTools(placed(GIT_TOOLS), { ...workspace, outputs: shell, shell }),
    agent: bindTools(AGENT_TOOLS, keep),
  };
  return Object.entries(servers).flatMap(([name, tools]) =>
    tools.some(only) ? createToolServer(name, tools.filter(only)) : [],
  );
}

/** A rename is offered only where a language server can make it. */
export function codeToolsAt(site: CodeSite, only: (tool: Tool) => boolean = () => true): Tool<CodeSite>[] {
  return only(renameSymbol as Tool<unknown>) && site.code.servers.atHand(site).length > 0 ? CODE_TOOLS : [findSymbol];
}

/** On a private copy, an absolute path in the granted folder means the same place in the copy. */
function inCopyOf<Site>(folder: string, tool: Tool<Site>): Tool<Site> {
  function inCopy(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(inCopy);
    const granted = typeof value === 'string' && isAbsolute(value) && isInside(folder, value);
    return granted ? relative(folder, value) || '.' : value;
  }
  return {
    ...tool,
    prepare(args, context, site) {
      const mapped = (tool.traits?.paths ?? []).map((name) => [name, inCopy(args[name])]);
      return tool.prepare({ ...args, ...Object.fromEntries(mapped) }, context, site);
    },
  };
}

/** For a chat with no folder, where an outside server's result may be cut: the tools that read it on, and nothing else. */
export function outputServer(outputs: OwnOutputs, blobs: Blobs): Server {
  const site = { ...openWorkspace(outputs.folder(), blobs), outputs };
  return createToolServer('files', bindTools([readFile, search], site));
}
