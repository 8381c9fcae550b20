/** Lands an attempt. The model is not offered this: Junior makes the call, so that it meets the same rules as an edit. */
import { z } from 'zod';
import { applyChanges } from '../../workspace/apply.ts';
import { unifiedDiff } from '../../workspace/journal.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { defineTool } from '../server.ts';
import { editFile, writeFile } from './edit.ts';

export const takeAttempt = defineTool({
  name: 'take_attempt',
  description: 'Make the changes of an attempt.',
  traits: {
    intent: 'change',
    verbs: ['Take attempt', 'Took attempt'],
    subject: ['number'],
    paths: ['path'],
    unoffered: true,
    like: editFile.name,
    hooks: { ...writeFile.traits?.hooks, eachFile: true },
  },
  args: z.object({ number: z.number(), path: z.string() }),
  prepare: (_, { landing: changes = [] }, ws: Workspace) => ({
    intent: { kind: 'change', changes },
    apply() {
      applyChanges(ws, changes);
      return { text: changes.map((change) => unifiedDiff(ws.blobs, change)).join('') };
    },
  }),
});
