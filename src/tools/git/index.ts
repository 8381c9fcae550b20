import type { Workspace } from '../../workspace/workspace.ts';
import type { Tool } from '../server.ts';
import { gitCommit } from './commit.ts';
import { gitInspect } from './inspect.ts';

export function gitTools(ws: Workspace): Tool[] {
  return [gitInspect(ws), gitCommit(ws)];
}
