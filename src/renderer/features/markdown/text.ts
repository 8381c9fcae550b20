import { visible } from '../../../protocol/visible.ts';
import { unshieldCode } from '../../../view/markdown.ts';

const FILE_LINE = /(?<![\p{L}\p{N}_./@-])[\p{L}\p{N}_./@-]+\.(?!(?:com|org|net|io|dev|local):)[a-z][a-z0-9]*:\d+/giu;

/** Reads `path:line`, `path:line:column`, `path:line-line` and `path#Lline`. */
export function parsePlace(text: string): { path: string; line?: number } {
  const [, path = text, line] = /^(.+?)(?::|#L)(\d+)(?:[:-]L?\d+)?$/.exec(text) ?? [];
  return { path, line: line ? Number(line) : undefined };
}

export function isFileLine(text: string): boolean {
  return text.search(FILE_LINE) === 0 && parsePlace(text).line !== undefined && !/\s/.test(text);
}

type MarkdownNode = { type: string; value?: string; url?: string; alt?: string | null; children?: MarkdownNode[] };

/** A remark plugin, for a text that went through `shieldCode`. */
export function restoreCode(): (tree: MarkdownNode) => void {
  return function visit(node) {
    for (const field of ['value', 'url', 'alt'] as const) node[field] &&= unshieldCode(node[field]);
    node.children?.forEach(visit);
  };
}

/** A remark plugin: `file:line` in running text becomes inline code, which is drawn as a link to the editor. */
export function markFileLines(): (tree: MarkdownNode) => void {
  return function visit(node) {
    if (node.type === 'link') return;
    node.children &&= node.children.flatMap((child): MarkdownNode | MarkdownNode[] => {
      visit(child);
      if (child.type !== 'text' || !child.value) return child;
      const places = child.value.match(FILE_LINE) ?? [];
      return child.value.split(FILE_LINE).flatMap((value, index) => {
        const place = places[index];
        return place
          ? [
              { type: 'text', value },
              { type: 'inlineCode', value: place },
            ]
          : { type: 'text', value };
      });
    });
  };
}

/** A remark plugin. The library draws running text itself, and a reference such as `&#x202e;` is known only once parsed. */
export function showControls(): (tree: MarkdownNode) => void {
  return function visit(node) {
    if (node.value && node.type !== 'code') node.value = visible(node.value.replaceAll('\r\n', '\n'));
    node.children?.forEach(visit);
  };
}

/** Cuts Markdown between its top-level blocks, so that a stream parses only its last block again. */
export function splitBlocks(text: string): string[] {
  const blocks: string[][] = [[]];
  let fence: string | undefined;
  let blank = false;
  for (const line of text.split('\n')) {
    if (blank && !fence && /^\S/.test(line)) blocks.push([]);
    blocks.at(-1)?.push(line);
    blank = line.trim() === '';
    const mark = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    if (!fence) fence = mark;
    else if (mark?.startsWith(fence)) fence = undefined;
  }
  return blocks.map((lines) => lines.join('\n'));
}
