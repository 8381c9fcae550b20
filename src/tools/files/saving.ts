/** From a file's new bytes to a change that can be approved and applied. */
import type { FileChange, FileVersion } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import type { CallContext } from '../../protocol/tools.ts';
import { guardsIn } from '../../system/guarded.ts';
import { applyChanges, obstacleTo } from '../../workspace/apply.ts';
import { changeOf } from '../../workspace/journal.ts';
import { entryAt, type ResolvedPath } from '../../workspace/paths.ts';
import { decodeText, readBytes, type TextFile } from '../../workspace/text.ts';
import { hashOf, NEW_FILE_MODE } from '../../workspace/versions.ts';
import { diskProblem, FILE_LIMIT, megabytes, type Workspace } from '../../workspace/workspace.ts';
import type { Prepared } from '../server.ts';
import { shownText } from './notebook.ts';
import { keepNotebookValid } from './notebook-json.ts';
import { checkOmissions } from './omissions.ts';

export function openText({ absolute, relative }: ResolvedPath): TextFile | undefined {
  const bytes = readBytes(absolute, relative);
  const file = bytes && decodeText(bytes);
  if (bytes && !file) throw new Problem(`${relative} is a binary file, and cannot be edited as text.`);
  return file;
}

export function changeTo(
  ws: Workspace,
  { absolute, relative }: ResolvedPath,
  file: TextFile | undefined,
  bytes: Buffer,
): FileChange {
  const obstacle = obstacleTo(ws.root, relative, new Set());
  if (obstacle) throw new Problem(`Cannot write ${relative}: ${obstacle}.`);
  const mode = (entryAt(absolute)?.mode ?? NEW_FILE_MODE) & 0o7777;
  if ((mode & 0o222) === 0) throw new Problem(`${relative} is read-only. Ask the user whether it may be changed.`);
  const store = (content: Buffer): FileVersion => {
    try {
      return { hash: ws.blobs.put(content), mode };
    } catch (error) {
      throw diskProblem(error, relative);
    }
  };
  return changeOf(ws, relative, file ? store(file.bytes) : null, store(bytes));
}

/** `known` says that the model knows all of the new content. */
export function saving(
  ws: Workspace,
  { confirmed }: CallContext,
  place: ResolvedPath,
  file: TextFile | undefined,
  bytes: Buffer,
  { text, known }: { text: string; known: boolean },
): Prepared {
  const { relative } = place;
  if (bytes.length > FILE_LIMIT) throw new Problem(`A file can have at most ${megabytes(FILE_LIMIT)}.`);
  const seen = known ? { [relative]: hashOf(bytes) } : {};
  if (file?.bytes.equals(bytes)) {
    return {
      intent: { kind: 'change', changes: [] },
      apply: () => ({ text: 'No change: this is already applied.', seen }),
    };
  }
  const changes = [changeTo(ws, place, file, bytes)];
  const [before, after] = [file?.text ?? '', decodeText(bytes)?.text ?? ''];
  keepNotebookValid(relative, before, after);
  const secret = guardsIn(ws.root)(relative) === 'secret';
  const warning = checkOmissions(relative, shownText(relative, before), shownText(relative, after), {
    confirmed,
    secret,
  });
  return {
    intent: { kind: 'change', changes, ...(warning && { warning }) },
    apply() {
      applyChanges(ws, changes);
      return { text: warning ? `${text} ${warning}` : text, seen };
    },
  };
}
