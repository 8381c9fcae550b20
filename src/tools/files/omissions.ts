/** Guards against a model that writes a note in place of the code that it was too lazy, or unable, to repeat. */
import { Problem } from '../../protocol/problem.ts';
import { CUT_MARK } from '../../protocol/tools.ts';
import { differingParts } from '../../workspace/text.ts';

const COMMENT = /^(?:\/\/+|#+|\{?\/\*+|<!--|--|;+|%+|[([]|(?=\.{3}|…))(.*?)(?:\*\/\}?|-->|[)\]])?$/;
const ELLIPSIS = /^(\.{3}|…)|(\.{3}|…)$/;
const STANDS_FOR_CODE = new RegExp(
  [
    String.raw`\b(as (before|above|is)|unchanged|omitted|for brevity|no changes?|(remains?|stays?) the same)\b`,
    String.raw`\b(rest|remainder) of (the )?(\w+ )?(code|file|class|module|functions?|methods?|implementation)\b`,
    String.raw`^\W*(keep )?(the |all |your )?(existing|previous|remaining|original|other) (\w+ )?(code|content|functions|methods|tests)( (goes )?here)?\W*$`,
    'без изменений|как (раньше|прежде|было)|остальн[а-яё]+ (код|функции|методы)',
    '保持不变|其[余他](代码|函数|方法|部分)|省略|同上',
  ].join('|'),
  'i',
);
const VAGUE = /^\W*$|\b(rest|existing|others?|remaining|same|previous|more|etc)\b/i;

/** Throws if `after` gains a placeholder while it loses code. Returns a warning if it is much shorter. */
export function checkOmissions(before: string, after: string): string | undefined {
  if (after.split(CUT_MARK).length > before.split(CUT_MARK).length) {
    throw new Problem(`"${CUT_MARK}" marks text that was left out of what you read. Write the real text instead.`);
  }
  const [removed, added] = differingParts(before, after);
  const [old, fresh] = [filled(removed), filled(added)];
  const kept = new Set(fresh);
  const sizes = (): string => `from ${filled(before).length} lines to ${filled(after).length}`;
  const placeholder =
    old.some((line) => !kept.has(line)) &&
    fresh.find((line) => isPlaceholder(line, fresh.length < old.length) && !filled(before).includes(line));
  if (placeholder) {
    throw new Problem(
      `Nothing was written: "${placeholder}" would replace real code (${sizes()}). Give the text in full, or change one part with edit_file.`,
    );
  }
  const lost = old.length - fresh.length;
  return lost >= 10 && lost > filled(after).length ? `The file shrinks ${sizes()}.` : undefined;
}

function filled(text: string): string[] {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '');
}

function isPlaceholder(line: string, shrinks: boolean): boolean {
  // Python's `...`, a spread and a bracketed expression are code.
  if (line.length > 100 || /^\.{3}(\w|[([{,]|$)/.test(line)) return false;
  const words = COMMENT.exec(line)?.[1]?.trim();
  if (words === undefined || (/^[([]/.test(line) && !/^[\p{L} .…]+$/u.test(words))) return false;
  if (ELLIPSIS.test(words)) return STANDS_FOR_CODE.test(words) || (shrinks && VAGUE.test(words));
  return shrinks && words.split(/\s+/).length <= 8 && STANDS_FOR_CODE.test(words);
}
