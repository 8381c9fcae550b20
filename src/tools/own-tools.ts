/** Junior's own tools, in the order in which the model is told of them, and the servers that put them to work. */
import { isAbsolute, join, relative, resolve } from 'node:path';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { Grant } from '../protocol/files.ts';
import { pathArguments, type ToolTraits } from '../protocol/tools.ts';
import { isInside } from '../system/files.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { askUser, finishStep, type KeepFact, plan, remember } from './agent.ts';
import { editFile, writeFile } from './files/edit.ts';
import { listFiles, search } from './files/find.ts';
import { deleteFile, moveFile } from './files/move.ts';
import { readFile } from './files/read.ts';
import { gitCommit } from './git/commit.ts';
import { gitInspect } from './git/inspect.ts';
import { bindTools, createToolServer, type Tool } from './server.ts';
import { job, runCommand, type ShellSite } from './shell.ts';

export const FILE_TOOLS = [readFile, listFiles, search, editFile, writeFile, moveFile, deleteFile];
export const GIT_TOOLS = [gitInspect, gitCommit];
const SHELL_TOOLS = [runCommand, job];
const AGENT_TOOLS: Tool<KeepFact>[] = [plan, finishStep, askUser, remember];
export const OWN_TOOLS = [...FILE_TOOLS, ...SHELL_TOOLS, ...GIT_TOOLS, ...AGENT_TOOLS];

export function traitsOf({ name }: { name: string }): ToolTraits | undefined {
  return OWN_TOOLS.find((tool) => tool.name === name)?.traits;
}

/** With `sandbox` access, `workspace` is the private copy. `skills` are the folders of the user's own skills. */
type Sites = ShellSite & { grant: Grant; skills: string[]; keep: KeepFact };

export function ownServers(
  { grant, workspace, shell, ask, skills, keep }: Sites,
  only: (tool: Tool) => boolean = () => true,
): Server[] {
  const placed = <Site>(tools: Tool<Site>[]): Tool<Site>[] =>
    grant.access === 'sandbox' ? tools.map((tool) => inCopyOf(grant.folder, tool)) : tools;
  const files = placed(FILE_TOOLS).map((tool) => (tool.readOnly ? reachingSkills(skills, tool) : tool));
  const servers = {
    files: bindTools(files, workspace),
    shell: bindTools(placed(SHELL_TOOLS), { shell, workspace, ask }),
    git: bindTools(placed(GIT_TOOLS), workspace),
    agent: bindTools(AGENT_TOOLS, keep),
  };
  return Object.entries(servers).flatMap(([name, tools]) =>
    tools.some(only) ? createToolServer(name, tools.filter(only)) : [],
  );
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

/** Each skill's folder confines the tool as a grant does. */
function reachingSkills(folders: string[], tool: Tool<Workspace>): Tool<Workspace> {
  return {
    ...tool,
    async prepare(args, context, workspace) {
      const [path] = pathArguments(tool.traits).map((name) => args[name]);
      const outside = folders.filter((folder) => !isInside(workspace.root, folder));
      const root = typeof path === 'string' && isAbsolute(path) && outside.find((it) => isInside(it, resolve(path)));
      if (!root) return tool.prepare(args, context, workspace);
      const { intent, apply } = await tool.prepare(args, context, { ...workspace, root });
      return {
        intent: intent.kind === 'read' ? { ...intent, paths: intent.paths.map((it) => join(root, it)) } : intent,
        // `seen` is by the project's paths.
        apply: async (running) => ({ ...(await apply(running)), seen: {} }),
      };
    },
  };
}
