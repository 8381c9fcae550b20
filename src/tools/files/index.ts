import type { Workspace } from '../../workspace/workspace.ts';
import type { Tool } from '../server.ts';
import { editFile, writeFile } from './edit.ts';
import { listFiles, search } from './find.ts';
import { deleteFile, moveFile } from './move.ts';
import { readFile } from './read.ts';

export function fileTools(ws: Workspace): Tool[] {
  return [readFile, listFiles, search, editFile, writeFile, moveFile, deleteFile].map((tool) => tool(ws));
}
