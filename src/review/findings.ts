/** What the reviewer holds a diff to, how it is shown the diff, and how it reports. */

import { z } from 'zod';
import { closedObject } from '../agent/reply/constrained.ts';
import { wordsOf } from '../checks/lessons.ts';
import { trySensorsFile } from '../checks/records.ts';
import { rootGuide } from '../guides/files.ts';
import { type Finding, REVIEW_RULES } from '../protocol/checks.ts';
import { Problem } from '../protocol/problem.ts';
import type { JsonObject } from '../protocol/tools.ts';
import { defineTool, type Tool } from '../tools/server.ts';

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

/** A unified diff with the new file's line numbers in front, since a model cannot count them from a hunk's header. */
export function withLineNumbers(diff: string): string {
  let line: number | undefined;
  const lines = diff
    .trimEnd()
    .split('\n')
    .flatMap((text) => {
      const start = /^@@ -\S+ \+(\d+)/.exec(text)?.[1];
      if (start !== undefined) {
        line = Number(start);
        return '@@';
      }
      if (line === undefined || text.startsWith('-')) return text;
      return text.startsWith('\\') ? [] : `${text[0] ?? ' '}${line++}: ${text.slice(1)}`;
    });
  return lines.join('\n');
}

const Reported = z.object({ path: z.string(), line: z.int(), text: z.string() });

/** Keeps the findings that point at a real file. A report with none such goes back to the model. */
export function reportTool(isFile: (path: string) => boolean): Tool {
  return defineTool({
    name: 'report',
    description: 'End the review with the problems that you found.',
    readOnly: true,
    traits: { intent: 'report', verbs: ['Report', 'Reported'], subject: [] },
    args: z.object({ findings: z.array(Reported) }),
    prepare(args) {
      const real = args.findings.flatMap(({ path: written, line, text }): Finding[] => {
        const path = [written, written.replace(/^[ab.]\//, '')].findLast(isFile);
        return path && text.trim() ? [{ path, line: Math.max(1, line), text: text.trim().slice(0, 1_000) }] : [];
      });
      if (real.length === 0 && args.findings.length > 0)
        throw new Problem('Each finding needs the path of a file in the project, and a text.');
      const findings = [...new Map(real.map((finding) => [`${finding.path} ${finding.text}`, finding])).values()];
      return { intent: { kind: 'read', paths: [] }, apply: () => ({ text: 'Reported.', report: { findings } }) };
    },
  });
}

/** For a model that gives no report unprompted: it can do nothing else, and can name only these files. */
export function reportSchema(paths: string[], maxItems: number): JsonObject {
  const items = closedObject({ path: { enum: paths }, line: { type: 'integer' }, text: { type: 'string' } });
  return closedObject({ findings: { type: 'array', items, maxItems } });
}
