import { isAbsolute, relative } from 'node:path';
import { isInside } from '../workspace/paths.ts';
import type { Tool } from './server.ts';

const PATH_ARGUMENTS = ['path', 'to', 'target', 'paths'];

/** For tools that work on a private copy: an absolute path in the granted folder means the same place in the copy. */
export function asCopyOf(folder: string, tools: Tool[]): Tool[] {
  function inCopy(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(inCopy);
    const granted = typeof value === 'string' && isAbsolute(value) && isInside(folder, value);
    return granted ? relative(folder, value) || '.' : value;
  }
  return tools.map((tool) => ({
    ...tool,
    prepare(args, context) {
      const mapped = PATH_ARGUMENTS.filter((name) => name in args).map((name) => [name, inCopy(args[name])]);
      return tool.prepare({ ...args, ...Object.fromEntries(mapped) }, context);
    },
  }));
}
