/** How text looks in `talk`. Everything from a model or a file passes through here, and so cannot move the cursor. */
import { styleText } from 'node:util';
import { type EditorTheme, Markdown, type MarkdownTheme } from '@earendil-works/pi-tui';
import { visible } from '../../protocol/visible.ts';
import { shieldCode, unshieldCode } from '../../view/markdown.ts';

type Style = (text: string) => string;

/** Node leaves the style out under NO_COLOR. */
function style(format: Parameters<typeof styleText>[0]): Style {
  return (text) => styleText(format, text, { stream: process.stdout });
}

const [bold, faint, accent] = [style('bold'), style('dim'), style('cyan')];
const TONES = { plain: String, bold, faint, accent, good: style('green'), warn: style('yellow'), bad: style('red') };
export type Tone = keyof typeof TONES;

export function painted(text: string, tone: Tone = 'plain'): string {
  return visible(text)
    .split('\n')
    .map((line) => TONES[tone](line))
    .join('\n');
}

/** Text that may hold unified diffs. */
export function withDiffColours(text: string): string {
  let isInDiff = false;
  const lines = text
    .trimEnd()
    .split('\n')
    .map((line) => {
      isInDiff = /^--- (a\/|\/dev\/null)/.test(line) || (isInDiff && /^[-+@ \\]/.test(line));
      if (!isInDiff) return painted(line);
      if (/^(---|\+\+\+) ([ab]\/|\/dev\/null)/.test(line)) return painted(line, 'bold');
      return painted(line, ({ '+': 'good', '-': 'bad', '@': 'accent' } as const)[line.charAt(0)]);
    });
  return lines.join('\n');
}

const MARKDOWN: MarkdownTheme = {
  heading: bold,
  link: accent,
  linkUrl: faint,
  code: accent,
  codeBlock: String,
  codeBlockBorder: faint,
  quote: faint,
  quoteBorder: faint,
  hr: faint,
  listBullet: faint,
  bold,
  italic: style('italic'),
  strikethrough: style('strikethrough'),
  underline: style('underline'),
};

export function markdownLines(text: string, width: number): string[] {
  // As a formula, `$this->a=$b` would lose its dollars.
  const options = { renderLatex: false, preserveOrderedListMarkers: true };
  const markdown = new Markdown(shieldCode(visible(text)), 0, 0, MARKDOWN, undefined, options);
  return markdown.render(width).map((line) => unshieldCode(line).trimEnd());
}

export const EDITOR: EditorTheme = {
  borderColor: faint,
  selectList: { selectedPrefix: accent, selectedText: accent, description: faint, scrollInfo: faint, noMatch: faint },
};
