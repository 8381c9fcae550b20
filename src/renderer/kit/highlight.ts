import './highlight.css';
import { common, createLowlight } from 'lowlight';

export type Token = { text: string; className?: string };

type Node = ReturnType<typeof lowlight.highlight>['children'][number];

const lowlight = createLowlight(common);

/** Longer texts would block the page while they are coloured. */
export const HIGHLIGHT_LIMIT = 30_000;

/** The tokens of each line. `language` is a name or a file extension; an unknown one leaves the text plain. */
export function highlightLines(text: string, language: string): Token[][] {
  if (text.length > HIGHLIGHT_LIMIT || !lowlight.registered(language)) {
    return text.split('\n').map((line) => [{ text: line }]);
  }
  const lines: Token[][] = [[]];
  function visit(node: Node, className?: string): void {
    if (node.type === 'element') {
      for (const child of node.children) visit(child, [node.properties.className].flat().join(' '));
    } else if (node.type === 'text') {
      node.value.split('\n').forEach((part, index) => {
        if (index > 0) lines.push([]);
        if (part) lines.at(-1)?.push({ text: part, className });
      });
    }
  }
  for (const node of lowlight.highlight(language, text).children) visit(node);
  return lines;
}
