/** Tells the failures that a task caused from those that were there before it. */
import { diffArrays } from 'diff';
import type { CheckRun } from '../protocol/checks.ts';
import { type Diagnostic, type Failure, failuresIn, showsPassing } from './failures.ts';
import { fingerprint, isGood, isProblem, steady, tellingLines } from './output.ts';
import type { Reading } from './run.ts';

/** A file that the task changed. `from` is where it was before; a new file has no `before`. */
export type Edited = { path: string; from: string; before: string | null; after: string };

/** The same check on the files as they were. It is not `faithful` where it may have loaded today's code. */
export type Baseline = { reading: Reading; faithful: boolean } | { missing: string };

/** `failures` are those of `all` that the status is about, where they could be told apart. `why` explains `unknown`. */
export type Blame = {
  status: Extract<CheckRun['status'], 'failed' | 'inherited' | 'unknown'>;
  /** What to show: the lines of each failure, or else the output. */
  blocks: string[][];
  failures: Failure[];
  all: Failure[];
  why?: string;
};

/** The run ended before it had tried every test. */
const STOPPED_EARLY =
  /stopping after \d+ fail|Interrupted: \d+ error|\[(build|setup) failed\]|^panic: |could not compile|COMPILATION ERROR|\. SKIPPED$|did not finish in|RUN_FIRST_FAIL|^error: test failed, to rerun(?![\s\S]*^error: \d+ targets? failed)/m;
/** These fail a run, and no test answers for them. */
const BESIDE_TESTS = /Unhandled (Error|Rejection)|^FAIL\t|Segmentation fault|coverage.*(threshold|not reached)/i;
const WHY = {
  missing: 'It could not be run on the files as they were.',
  unreached: 'Before the task, it stopped at another failure and did not get this far.',
  unfaithful: "It also fails in a copy of the files as they were, but that copy may load today's code.",
  hindered: 'It fails in the sandbox without your changes too, and may pass outside it.',
  differs: 'It failed before the task too, with other output.',
};
const MAX_EDITS = 2_000;

/** `editOf` takes a path as the tool printed it. */
export function blame(now: Reading, baseline: Baseline, editOf: (path: string) => Edited | undefined): Blame {
  const before = 'reading' in baseline ? baseline.reading : undefined;
  if (before?.verdict === 'failed' && before.hindrances?.length && !now.hindrances?.length)
    return blame(now, { missing: before.hindrances.join(' ') }, editOf);
  // A report and a printed list spell the same test differently, so both sides are read in the same way.
  const byReport = [now, before].every((side) => !side || side.report?.failures.length || !printsTests(side));
  const present = failuresOf(now, byReport);
  const verdict = (status: Blame['status'], failures: Failure[], why?: string): Blame => ({
    status,
    failures,
    all: present,
    blocks: failures.length > 0 ? failures.map(({ lines }) => lines) : [now.lines],
    why,
  });
  if (before?.verdict === 'passed' || (before?.verdict === 'failed' && isDerailed(now, before))) {
    // What a tool printed besides its diagnostics may be the real cause.
    const isWhole = now.report?.failures.length || present.some(({ kind }) => kind === 'test');
    return { ...verdict('failed', present), ...(!isWhole && { blocks: [now.lines] }) };
  }
  if (before?.verdict !== 'failed') {
    const inNewFiles = present.filter((one) => one.kind === 'diagnostic' && editOf(one.path)?.before === null);
    if (inNewFiles.length > 0) return verdict('failed', inNewFiles);
    return verdict(
      'unknown',
      present,
      `${WHY.missing} ${'missing' in baseline ? baseline.missing : before?.lines.join(' ')}`,
    );
  }

  const past = failuresOf(before, byReport);
  const identified = present.length > 0 && past.length > 0;
  const { fresh, fixed } = compare(present, past, editOf);
  if (identified && fresh.length > 0) {
    // Mending what stopped the earlier run lets this one reach failures that may have been there all along.
    const cutShort = fixed > 0 && STOPPED_EARLY.test(before.lines.join('\n'));
    const ranTests = !cutShort && (fixed === 0 || past.some(({ kind }) => kind === 'test'));
    const caused = fresh.filter((one) =>
      one.kind === 'test'
        ? ranTests || before.report?.passed.includes(one.id) || showsPassing(before.lines, one.id)
        : !cutShort || editOf(one.path),
    );
    return caused.length > 0 ? verdict('failed', caused) : verdict('unknown', fresh, WHY.unreached);
  }

  const unexplained = ({ lines }: Reading): string[] => {
    if (!identified) return lines.filter((line) => !isGood(line));
    const rest = now.report ? [] : failuresIn(lines).rest.filter(isProblem);
    return [...lines.filter((line) => BESIDE_TESTS.test(line)), ...rest];
  };
  if (surplus(unexplained(now), unexplained(before)).length === 0 && now.exitCode === before.exitCode) {
    if (now.hindrances?.length) return verdict('unknown', present, WHY.hindered);
    const loadsNothing = identified && present.every(({ kind }) => kind === 'diagnostic');
    const isSure = loadsNothing || ('faithful' in baseline && baseline.faithful);
    return isSure ? verdict('inherited', present) : verdict('unknown', present, WHY.unfaithful);
  }
  if (identified) return verdict('unknown', [], WHY.differs);

  // Output that came again in full is steady, so what it gained is no accident.
  const [told, toldBefore] = [tellingLines(now.lines), tellingLines(before.lines)];
  const added = surplus(told, toldBefore);
  if (added.length > 0 && surplus(toldBefore, told).length === 0)
    return present.length > 0 ? verdict('failed', present) : { ...verdict('failed', []), blocks: [added] };
  const uncompiled = present.filter((one) => one.kind === 'diagnostic' && editOf(one.path));
  const stopped = uncompiled.length > 0 && STOPPED_EARLY.test(now.lines.join('\n'));
  return stopped ? verdict('failed', uncompiled) : verdict('unknown', [], WHY.differs);
}

/** The earlier run came to its end with some tests passing, and this one hung or ran none. */
function isDerailed(now: Reading, before: Reading): boolean {
  const { failures = [], passed = [] } = now.report ?? {};
  return Boolean(before.report?.passed.length) && failures.length + passed.length === 0 && !printsTests(now);
}

function printsTests({ lines }: Reading): boolean {
  return failuresIn(lines).failures.some(({ kind }) => kind === 'test');
}

/** Warnings count only where they are all that a failing run has. */
function failuresOf({ report, lines }: Reading, byReport: boolean): Failure[] {
  const all = byReport && report?.failures.length ? report.failures : failuresIn(lines).failures;
  const errors = all.filter((one) => one.kind === 'test' || !one.warning);
  return errors.length > 0 ? errors : all;
}

/** The lines of `some` that `others` lack, apart from times and positions. */
function surplus(some: string[], others: string[]): string[] {
  const known = Map.groupBy(others, steady);
  return some.filter((line) => known.get(steady(line))?.pop() === undefined);
}

/** Pairs each failure with at most one old one, the surest pairs first. */
function compare(
  present: Failure[],
  past: Failure[],
  editOf: (path: string) => Edited | undefined,
): { fresh: Failure[]; fixed: number } {
  const maps = new Map<Edited, LineMap>();
  const mapOf = (edit: Edited): LineMap => maps.get(edit) ?? (maps.set(edit, mapLines(edit)).get(edit) as LineMap);
  const said = ({ rule, message }: Diagnostic): string => `${rule} ${fingerprint(message)}`;

  /** The ways to know a diagnostic again. Places are given in the old file's terms. */
  function keysOf(one: Failure, side: 'before' | 'after'): (string | undefined)[] {
    if (one.kind === 'test') return [`test ${one.id}`];
    const edit = editOf(one.path);
    const { line, kept, text } = edit && one.line > 0 ? mapOf(edit)(side, one.line) : { ...one, kept: true, text: '' };
    const place = `${edit?.from ?? one.path}:${line}`;
    return [
      `${place} ${kept} ${said(one)} ${text}`,
      // The line is the same, or was reworded.
      `${place} ${kept} ${said(one)}`,
      // A type's name in the message has changed.
      kept && one.rule ? `${place} ${one.rule}` : undefined,
      // The line was moved or indented, perhaps to another file.
      text ? `${said(one)} ${text}` : undefined,
    ];
  }

  let fresh = present;
  const unpaired = new Set(past);
  for (const way of [0, 1, 2, 3]) {
    const old = Map.groupBy(unpaired, (one) => keysOf(one, 'before')[way]);
    old.delete(undefined);
    fresh = fresh.filter((one) => {
      const twin = old.get(keysOf(one, 'after')[way])?.shift();
      return !(twin && unpaired.delete(twin));
    });
  }
  return { fresh, fixed: unpaired.size };
}

/** A line that was `kept` has its old number. All lines of a changed stretch have the number at which that began. */
type LineMap = (side: 'before' | 'after', line: number) => { line: number; kept: boolean; text: string };

function mapLines({ before, after }: Edited): LineMap {
  const lines = { before: before?.split('\n') ?? [], after: after.split('\n') };
  const places: Record<keyof typeof lines, { line: number; kept: boolean }[]> = { before: [], after: [] };
  let stretch = 1;
  for (const { added, removed, count } of diffArrays(lines.before, lines.after, { maxEditLength: MAX_EDITS }) ?? []) {
    const kept = !added && !removed;
    for (let index = 0; index < count; index++) {
      const place = { line: kept ? places.before.length + 1 : stretch, kept };
      if (!added) places.before.push(place);
      if (!removed) places.after.push(place);
    }
    if (kept) stretch = places.before.length + 1;
  }
  return (side, line) => ({
    ...(places[side][line - 1] ?? { line: 0, kept: false }),
    text: lines[side][line - 1]?.trim() ?? '',
  });
}
