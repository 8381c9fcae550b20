import { existsSync } from 'node:fs';
import { Problem } from '../protocol/problem.ts';

const SILENCE_MS = 300;

/** The editor reports a failure only later, if at all, so a short silence counts as success. */
export async function openInEditor(file: string, line: number | undefined, editor: string): Promise<void> {
  if (!existsSync(file)) throw new Problem(`${file} does not exist.`);
  const { default: launch } = await import('launch-editor');
  await new Promise<void>((done, fail) => {
    launch(line ? `${file}:${line}` : file, editor || undefined, (_, why) =>
      fail(new Problem('No editor could be opened. Name yours in Settings.', why ?? undefined)),
    );
    setTimeout(done, SILENCE_MS);
  });
}
