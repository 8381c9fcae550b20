import { estimateTokens } from '../protocol/sizes.ts';
import { CUT_MARK } from '../protocol/tools.ts';

/** Cuts the middle out of a text that is over `tokens`, and says so. */
export function clip(text: string, tokens: number, advice = ''): string {
  const size = estimateTokens(text);
  if (size <= tokens) return text;
  const half = Math.floor((text.length * tokens) / size / 2);
  const mark = `${CUT_MARK} ${text.length - 2 * half} characters${advice && `; ${advice}`}]`;
  return `${text.slice(0, half)}\n${mark}\n${text.slice(text.length - half)}`.toWellFormed();
}

/** The start of a text, on one line. */
export function gist(text: string, chars: number): string {
  const line = text
    .slice(0, chars * 4)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length <= chars ? line : `${line.slice(0, chars - 1).toWellFormed()}…`;
}
