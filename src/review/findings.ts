/** What the reviewer holds a diff to, and how it reports. */

import { z } from 'zod';
import { closedObject } from '../agent/reply/constrained.ts';
import { wordsOf } from '../checks/lessons.ts';
import { trySensorsFile } from '../checks/records.ts';
import { rootGuide } from '../guides/files.ts';
import { Finding, REVIEW_RULES } from '../protocol/checks.ts';
import type { FileChange, FileVersion } from '../protocol/files.ts';
import { messageOf, Problem, unlessFailed } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import type { JsonObject } from '../protocol/tools.ts';
import { guardsIn } from '../system/guarded.ts';
import { defineTool, type Tool } from '../tools/server.ts';
import { keyOf } from '../view/findings.ts';
import { plural } from '../view/format.ts';
import { textOf } from '../workspace/journal.ts';
import { resolveInside } from '../workspace/paths.ts';
import { linesOf, readText } from '../workspace/text.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** The rules of the sensors file, or else those of the guide that bear most on `diff`. */
export function reviewRules(folder: string, diff: string): string[] {
  // A broken file is reported where its sensors are missed.
  const chosen = trySensorsFile(folder).file?.reviewRules;
  return chosen?.length ? chosen : pickRules(rootGuide(folder)?.text ?? '', diff);
}

/** Of a guide's list items, those that share most words with the diff. */
export function pickRules(guide: string, diff: string): string[] {
  const { words } = wordsOf(diff);
  const weight = (rule: string): number => wordsOf(rule).words.intersection(words).size;
  return [...guide.replace(/```[\s\S]*?```/g, '').matchAll(/^ *(?:[-*]|\d+\.) +(.{10,500})$/gm)]
    .map(([, rule = '']) => ({ rule: rule.trim(), weight: weight(rule) }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, REVIEW_RULES)
    .map(({ rule }) => rule);
}

const Reported = z.object({ path: z.string(), line: z.int(), text: z.string() });
export const Report = z.object({ findings: z.array(Finding), unplaced: z.array(Finding).default([]) });
export type Report = z.infer<typeof Report>;

/** The lines that a finding can cite in a file. With `removed`, they are those that the file had. */
export type Citable = { lines: string[]; removed?: true };

function linesInVersion(blobs: Blobs, version: FileVersion | null): string[] {
  const content = textOf(blobs, version);
  return 'text' in content ? linesOf(content.text ?? '') : [];
}

export function citableOf(blobs: Blobs, { before, after }: FileChange): Citable {
  const lines = linesInVersion(blobs, after);
  return lines.length > 0 ? { lines } : { lines: linesInVersion(blobs, before), removed: true };
}

/** A changed file is taken as it was reviewed, and any other as it is in `workspace`. */
export function citableIn({ root, blobs }: Workspace, changes: FileChange[]): (path: string) => Citable | undefined {
  const changed = new Map(changes.map((change) => [change.path, change]));
  return (path) => {
    const change = changed.get(path);
    if (change) return citableOf(blobs, change);
    const text = unlessFailed(() => {
      const { absolute, relative } = resolveInside(root, path);
      return relative === path && guardsIn(root)(path) !== 'secret' ? readText(absolute) : undefined;
    });
    return text === undefined ? undefined : { lines: linesOf(text) };
  };
}

export function withoutRepeats(findings: Finding[]): Finding[] {
  return [...new Map(findings.map((finding) => [keyOf(finding), finding])).values()];
}

/**
 * Sorts what is reported by whether it cites a line that exists. A report with nothing that does goes back to the
 * model, and `onRefused` hears of it.
 */
export function reportTool(
  citable: (path: string) => Citable | undefined,
  onRefused: (unplaced: Finding[]) => void,
): Tool {
  function place({ path: written, line, text }: Finding): Finding | Problem {
    const path = [written, written.replace(/^[ab.]\//, '')].find(citable);
    const file = path === undefined ? undefined : citable(path);
    if (path === undefined || !file) return new Problem(`There is no file ${written} that a finding can be about.`);
    if (line < 1 || line > file.lines.length)
      return new Problem(`${path} has no line ${line}: it has ${plural(file.lines.length, 'line')}.`);
    if (!text.trim()) return new Problem(`The finding at ${path}:${line} has no text.`);
    return { path, line, text: text.trim(), ...(file.removed && { removed: true }) };
  }
  return defineTool({
    name: 'report',
    description: 'End the review with the problems that you found.',
    readOnly: true,
    traits: { intent: 'report', verbs: ['Report', 'Reported'], subject: [] },
    args: z.object({ findings: z.array(Reported) }),
    prepare(args) {
      const placed = args.findings.map(place);
      const findings = placed.flatMap((one) => (one instanceof Problem ? [] : one));
      const unplaced = args.findings.filter((_, at) => placed[at] instanceof Problem);
      if (findings.length === 0 && unplaced.length > 0) {
        onRefused(unplaced);
        const faults = placed.map(messageOf).join('\n');
        throw new Problem(`${faults}\nEach finding needs a file, one of its lines, and a text. Report again.`);
      }
      const report = { findings, unplaced };
      return { intent: { kind: 'read', paths: [] }, apply: () => ({ text: 'Reported.', report }) };
    },
  });
}

/** For a model that gives no report unprompted: it can do nothing else, and can name only these files. */
export function reportSchema(paths: string[], maxItems: number): JsonObject {
  const items = closedObject({ path: { enum: paths }, line: { type: 'integer' }, text: { type: 'string' } });
  return closedObject({ findings: { type: 'array', items, maxItems } });
}
