/** Rules an attempt out by its changes alone, before any check is run on it. */
import { suspicionsIn } from '../checks/guard.ts';
import { isTestFile } from '../checks/weakening.ts';
import type { Observed } from '../engine/run.ts';
import type { FileChange } from '../protocol/files.ts';
import type { Attempt } from '../protocol/results.ts';

type Ruling = Required<Pick<Attempt, 'state' | 'why'>>;
/** An attempt's own earlier changes count against it only where it has begun `afresh`. */
export type Screen = (
  run: Observed,
  number: number,
  changes: FileChange[],
  afresh: boolean,
) => Promise<Ruling | undefined>;

const contentOf = (changes: FileChange[]): string =>
  JSON.stringify(changes.map(({ path, after }) => [path, after?.hash]).sort());

/** With `mustCover`, nothing but the first try says what the step is. Else doing half of it could pass every check. */
export function openScreen(first: FileChange[], mustCover: boolean): Screen {
  const known = new Map([[contentOf(first), 1]]);
  const tried = first.map(({ path }) => path);
  return async (run, number, changes, afresh) => {
    if (changes.length === 0) return { state: 'unchanged', why: 'It changed nothing.' };
    const twin = known.get(contentOf(changes));
    if (twin && (afresh || twin !== number))
      return { state: 'duplicate', why: `It made the same changes as attempt ${twin}.` };
    known.set(contentOf(changes), number);

    const [suspicion] = await suspicionsIn(run, changes);
    if (suspicion) return { state: 'barred', why: `It ${suspicion.what}.` };
    const paths = changes.map(({ path }) => path);
    const test = paths.find((path) => isTestFile(path) && !tried.includes(path));
    if (test) return { state: 'barred', why: `It changes the tests, in ${test}.` };
    const missed = mustCover ? tried.find((path) => !path.endsWith('/') && !paths.includes(path)) : undefined;
    return missed ? { state: 'barred', why: `It leaves out ${missed}, which the first try changed.` } : undefined;
  };
}
