import { isAbsolute, join, resolve } from 'node:path';
import { isInside } from '../../workspace/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Tool } from '../server.ts';
import { fileTools } from './index.ts';

/** Lets the tools that only read reach the user's own skills. Each skill's folder confines them as a grant does. */
export function withUserSkills(tools: Tool[], workspace: Workspace, folders: string[]): Tool[] {
  const outside = folders.filter((folder) => !isInside(workspace.root, folder));
  const reaching = (tool: Tool): Tool => ({
    ...tool,
    async prepare(args, context) {
      const { path } = args;
      const root = typeof path === 'string' && isAbsolute(path) && outside.find((it) => isInside(it, resolve(path)));
      const confined = root && fileTools({ ...workspace, root }).find(({ name }) => name === tool.name);
      if (!confined) return tool.prepare(args, context);
      const { intent, apply } = await confined.prepare(args, context);
      return {
        intent: intent.kind === 'read' ? { ...intent, paths: intent.paths.map((it) => join(root, it)) } : intent,
        // `seen` is by the project's paths.
        apply: async (running) => ({ ...(await apply(running)), seen: undefined }),
      };
    },
  });
  return outside.length === 0 ? tools : tools.map((tool) => (tool.readOnly ? reaching(tool) : tool));
}
