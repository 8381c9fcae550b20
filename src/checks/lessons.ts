import type { Lesson } from '../protocol/harness.ts';
import { fingerprint, isProblem } from './output.ts';

/** In how many tasks something must happen before a rule is proposed, and again before a check is. */
const FOR_RULE = 3;
const FOR_CHECK = 2;
const CORRECTION_CHARS = 400;
const KINDS_PER_FAILURE = 5;

/** A failed check's summary, or the user's words when they sent work back. */
export type Occurrence = { task: number; at: number; text: string; sensor?: string };

/** What the user did about a lesson: wrote `rule` into the guide, or dismissed it. */
export type Ruling = { lesson: string; at: number; rule?: string };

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
  return [...groups]
    .flatMap(
      ([id, sightings]) =>
        lessonOf(
          id,
          sightings,
          rulings.findLast(({ lesson }) => lesson === id),
        ) ?? [],
    )
    .sort((a, b) => b.tasks - a.tasks);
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
