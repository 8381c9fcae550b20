import { z } from 'zod';
import { wordsOf } from '../checks/lessons.ts';
import { type Finding, REVIEW_RULES } from '../protocol/checks.ts';

const MOST_FINDINGS = 8;
const DEMANDS = /\b(must|never|always|do not|don't|avoid|only|no)\b|нельзя|всегда|никогда|必须|不要|禁止/i;

/** Of a guide's list items, those that demand something and share most words with the diff. */
export function pickRules(guide: string, diff: string): string[] {
  const { words } = wordsOf(diff);
  const weight = (rule: string): number => wordsOf(rule).words.intersection(words).size + (DEMANDS.test(rule) ? 3 : 0);
  return [...guide.replace(/```[\s\S]*?```/g, '').matchAll(/^ *(?:[-*]|\d+\.) +(.{10,500})$/gm)]
    .map(([, rule = '']) => ({ rule: rule.trim(), weight: weight(rule) }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, REVIEW_RULES)
    .map(({ rule }) => rule);
}

/** A unified diff with the new file's line numbers in front, since a model cannot count them from a hunk's header. */
export function numbered(diff: string): string {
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

const Reported = z.object({ path: z.string(), line: z.coerce.number().int().catch(1), text: z.string().trim().min(1) });

/** The findings that point at a real file, or undefined where the value is no report or points at none. */
export function readFindings(report: unknown, isFile: (path: string) => boolean): Finding[] | undefined {
  const list = z
    .union([z.array(z.unknown()), z.object({ findings: z.array(z.unknown()) }).transform(({ findings }) => findings)])
    .safeParse(report).data;
  if (!list?.length) return list && [];
  const findings = list.flatMap((item) => {
    const found = Reported.safeParse(item).data;
    const path = found && [found.path, found.path.replace(/^[ab.]\//, '')].findLast(isFile);
    return found && path ? [{ path, line: Math.max(1, found.line), text: found.text.slice(0, 1_000) }] : [];
  });
  const distinct = [...new Map(findings.map((finding) => [`${finding.path} ${finding.text}`, finding])).values()];
  return distinct.length ? distinct.slice(0, MOST_FINDINGS) : undefined;
}
