/** What a file defines and which names it uses, read from its syntax tree. */
import type { Node } from '@vscode/tree-sitter-wasm';
import { type Grammar, withTree } from '../system/grammars.ts';
import { type Kind, RULES } from './definition-rules.ts';

/**
 * It spans the lines `first` to `last`, and its name stands at `line` and `column`. Lines count from 1, and columns from
 * 0 in UTF-16 units. `owner` is the names around it, joined by dots.
 */
export type Definition = {
  name: string;
  owner: string;
  kind: Kind;
  depth: number;
  first: number;
  last: number;
  line: number;
  column: number;
};

/** `uses` has the lines of each name, its definitions among them. `skipped` says why a file was not parsed. */
export type Tags = { definitions: Definition[]; uses: Map<string, number[]>; broken?: boolean; skipped?: string };

/** These belong to the one definition in them. */
const WRAPPERS = ['decorated_definition', 'template_declaration', 'export_statement'];
const LONGEST_NAME = 200;

export const skippedAs = (skipped: string): Tags => ({ definitions: [], uses: new Map(), skipped });

export async function readTags(grammar: Grammar, text: string): Promise<Tags> {
  const tags = await withTree(grammar, text, (root) => ({
    definitions: definitionsIn(root, grammar),
    uses: usesIn(root, grammar, text),
    broken: root.hasError,
  }));
  return tags ?? skippedAs('too slow to parse');
}

function definitionsIn(root: Node, grammar: Grammar): Definition[] {
  const rules = RULES[grammar].definitions;
  const definitions: Definition[] = [];
  const open: { end: number; kind: Kind; path: string }[] = [];
  for (const node of root.descendantsOfType(Object.keys(rules))) {
    // A keyword may have a node's name, as `class` has in Ruby.
    const found = node?.isNamed ? rules[node.type]?.(node) : undefined;
    if (!node || !found?.name?.text || found.name.text.length > LONGEST_NAME) continue;
    while ((open.at(-1)?.end ?? Infinity) <= node.startIndex) open.pop();
    const around = open.at(-1);
    const isValue = found.kind === 'variable' || found.kind === 'field' || found.kind === 'prototype';
    if (isValue && around && ['function', 'field', 'prototype'].includes(around.kind)) continue;
    const kind = found.kind === 'variable' && around?.kind === 'type' ? 'field' : found.kind;
    const { parent, endPosition: end } = node;
    const name = found.name.text.replace(/^(['"])(.*)\1$/s, '$2');
    const owner = [around?.path, found.owner].filter(Boolean).join('.');
    const first = (parent && WRAPPERS.includes(parent.type) ? parent : node).startPosition.row + 1;
    const { row, column } = found.name.startPosition;
    // A macro ends after its line break.
    const last = Math.max(row + 1, end.row + Number(end.column > 0));
    definitions.push({ name, owner, kind, depth: open.length, first, last, line: row + 1, column });
    const isTitle = found.name.type === 'string' && kind === 'section';
    open.push({ end: node.endIndex, kind, path: isTitle ? owner : [owner, name].filter(Boolean).join('.') });
  }
  return definitions;
}

function usesIn(root: Node, grammar: Grammar, text: string): Tags['uses'] {
  const uses: Tags['uses'] = new Map();
  for (const node of root.descendantsOfType(RULES[grammar].uses)) {
    const name = node && text.slice(node.startIndex, node.endIndex);
    if (!name || name.length > LONGEST_NAME) continue;
    const [lines = [], line] = [uses.get(name), node.startPosition.row + 1];
    if (lines.at(-1) !== line) lines.push(line);
    uses.set(name, lines);
  }
  return uses;
}
