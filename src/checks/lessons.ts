/** Finds what keeps going wrong across tasks, and turns it into a line of the project's guide. */

import { rootGuide } from '../guides/files.ts';
import type { FileChange } from '../protocol/files.ts';
import type { Lesson } from '../protocol/harness.ts';
import { Problem } from '../protocol/problem.ts';
import type { Store } from '../store/store.ts';
import { applyChanges, changeOf, versionOnDisk } from '../workspace/journal.ts';
import { resolveInside } from '../workspace/paths.ts';
import { spliceBytes } from '../workspace/splice.ts';
import { decodeText } from '../workspace/text.ts';
import { openWorkspace } from '../workspace/workspace.ts';
import { fingerprint, isProblem } from './output.ts';
import { amend } from './records.ts';

/** In how many tasks something must happen before a rule is proposed, and again before a check is. */
const FOR_RULE = 3;
const FOR_CHECK = 2;
const CORRECTION_CHARS = 400;
const KINDS_PER_FAILURE = 5;

/** A failed check's summary, or the user's words when they sent work back. */
export type Occurrence = { task: number; at: number; text: string; sensor?: string };

/** What the user did about a lesson: wrote `rule` into the guide, or dismissed it. */
type Ruling = { lesson: string; at: number; rule?: string };

type Sighting = Occurrence & { example: string };

const RULE_ID =
  /\blint\/\w+\/\w+|\bTS\d{4,5}\b|\bE\d{4}\b|(?<=:\d+:\d+: )[A-Z]{1,4}\d{3,4}\b|(?<=\S {2,})[@\w/]+(-\w+)+$|(?<= {2}\[)[a-z-]+(?=\]$)/;
const PATH = /[\w./\\-]+\.[a-z]\w{0,6}(:\d[\d:]*|\(\d+,\d+\):?)/gi;

/** What keeps going wrong across tasks, most frequent first. `occurrences` are in the order that they happened. */
export function findLessons(occurrences: Occurrence[], rulings: Ruling[]): Lesson[] {
  const groups = new Map<string, Sighting[]>();
  const add = (id: string, sighting: Sighting): void => void groups.set(id, [...(groups.get(id) ?? []), sighting]);
  // A ruled correction keeps its group, even once the message that began it has left the history.
  const corrections = rulings.flatMap(({ lesson }) => (lesson.startsWith('said: ') ? [wordsOf(lesson.slice(6))] : []));
  for (const occurrence of occurrences) {
    if (occurrence.sensor !== undefined) {
      for (const [kind, example] of kindsIn(occurrence.text))
        add(`${occurrence.sensor}: ${kind}`, { ...occurrence, example });
    } else if (occurrence.text.length <= CORRECTION_CHARS) {
      const said = wordsOf(occurrence.text);
      if (said.words.size < 3) continue;
      const known = corrections.find(
        ({ words }) => words.intersection(said.words).size >= words.union(said.words).size / 2,
      );
      if (!known) corrections.push(said);
      add(`said: ${(known ?? said).text}`, { ...occurrence, example: occurrence.text });
    }
  }
  const rulingOn = (id: string): Ruling | undefined => rulings.findLast(({ lesson }) => lesson === id);
  const lessons = [...groups].flatMap(([id, sightings]) => lessonOf(id, sightings, rulingOn(id)) ?? []);
  return lessons.sort((a, b) => b.tasks - a.tasks);
}

function lessonOf(id: string, sightings: Sighting[], ruling: Ruling | undefined): Lesson | undefined {
  if (ruling && ruling.rule === undefined) return undefined;
  const since = sightings.filter(({ at }) => !ruling || at > ruling.at);
  const tasks = new Set(since.map(({ task }) => task)).size;
  const last = since.at(-1);
  if (!last || tasks < (ruling ? FOR_CHECK : FOR_RULE)) return undefined;
  const { example, sensor } = last;
  const gist = example
    .replace(PATH, '')
    .replace(/[━─]+|^[\s:]+/g, '')
    .replace(/\s+/g, ' ')
    .trim();
  const rule = ruling?.rule ?? (sensor ? `Avoid what the "${sensor}" check keeps reporting: ${gist}` : gist);
  const lesson: Lesson = { id, source: sensor ? 'failure' : 'correction', example, tasks, rule };
  if (!ruling) return lesson;
  const task = `This rule is in the project's guide and is still being broken: "${rule}"\n\nThe latest case: ${example}\n\nTurn the rule into an automatic check: a lint rule, a structural test or a small script. Its message must say how to fix the problem. Make it run as early as it can, through .junior/sensors.json, and show that it catches an example.`;
  return { ...lesson, task };
}

/** The kinds of problem in a summary, each with a line that shows it: a rule's id, or a message without its names. */
function kindsIn(summary: string): [string, string][] {
  const problems = summary.split('\n').filter(isProblem);
  const ruled = problems.filter((line) => RULE_ID.test(line));
  const kindOf = (line: string): string =>
    RULE_ID.exec(line)?.[0] ?? fingerprint(line.replace(PATH, '').replace(/(['"`]).*?\1/g, '…'));
  const kinds = (ruled.length ? ruled : problems).map((line): [string, string] => [kindOf(line), line.trim()]);
  const worded = kinds.filter(([kind]) => /\p{L}{4}|\p{Lu}\d/u.test(kind));
  // One failing test prints many lines, and they are all one lesson.
  return [...new Map(worded)].slice(0, ruled.length ? KINDS_PER_FAILURE : 1);
}

/** Chinese has no spaces, so each of its characters counts as a word. */
export function wordsOf(text: string): { text: string; words: Set<string> } {
  return { text, words: new Set(text.toLowerCase().match(/\p{sc=Han}|[[\p{L}\p{N}]--\p{sc=Han}]{3,}/gv)) };
}

/** The guide in force with `rule` at its end, in the guide's own encoding and line endings. */
export function ruleChange({ blobs }: Store, folder: string, rule: string): FileChange {
  const ws = openWorkspace(folder, blobs);
  // A guide is often a link to its twin of another name.
  const { relative: path } = resolveInside(ws.root, rootGuide(ws.root)?.path ?? 'AGENTS.md');
  const before = versionOnDisk(ws, path);
  const file = decodeText((before && blobs.get(before.hash)) ?? new Uint8Array());
  if (!file) throw new Problem(`${path} is not a text file, so no rule can be added to it.`);
  const { text } = file;
  const inList = /^ *[-*] /.test(text.trimEnd().split('\n').at(-1) ?? '');
  const gap = text === '' ? '' : `${text.endsWith('\n') ? '' : '\n'}${inList || text.endsWith('\n\n') ? '' : '\n'}`;
  const bytes = spliceBytes(file, [
    { start: text.length, end: text.length, text: `${gap}- ${rule.replace(/\s+/g, ' ')}\n` },
  ]);
  return changeOf(ws, path, before, { hash: blobs.put(bytes), mode: before?.mode ?? 0o644 });
}

export function adoptRule(
  store: Store,
  folder: string,
  { lesson, rule, hash }: { lesson: string; rule: string; hash: string },
): void {
  const change = ruleChange(store, folder, rule);
  if (change.after?.hash !== hash)
    throw new Problem(`${change.path} changed since the diff was shown. Look at it again.`);
  applyChanges(openWorkspace(folder, store.blobs), [change]);
  recordRuling(store, folder, lesson, rule);
}

/** With no rule, the lesson is dismissed. */
export function recordRuling(store: Store, folder: string, lesson: string, rule?: string): void {
  amend(store, folder, ({ rulings }) => ({
    rulings: [...rulings.filter((other) => other.lesson !== lesson), { lesson, rule, at: Date.now() }],
  }));
}
