import type { Tool } from '../../tools/server.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export function withUserSkills(tools: Tool[], _workspace: Workspace, _folders: string[]): Tool[] {
  return tools;
}
