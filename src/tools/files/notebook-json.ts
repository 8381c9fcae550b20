/** Puts edited cells back into a notebook's JSON. Whatever did not change is copied, as the program that saved it wrote it. */
import { hash } from 'node:crypto';
import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';
import { z } from 'zod';
import { Problem } from '../../protocol/problem.ts';
import { JsonObject, tryJson } from '../../protocol/tools.ts';
import { type Splice, spliced } from '../../workspace/splice.ts';
import { linesOf } from '../../workspace/text.ts';
import { type Cell, type EditedCells, HOW_TO_WRITE_CELLS, isNotebookName, type Notebook } from './notebook.ts';

const EMPTY_NOTEBOOK = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n';
/** From this version of the format, every cell has an id. Before it, none may. */
const MINOR_WITH_IDS = 5;

const Source = z.union([z.string(), z.array(z.string())]);
/** What the format demands. Reading is more lenient. */
const Complete = z.object({
  nbformat: z.literal(4),
  nbformat_minor: z.int(),
  metadata: JsonObject,
  cells: z.array(
    z.discriminatedUnion('cell_type', [
      z.object({ cell_type: z.enum(['markdown', 'raw']), metadata: JsonObject, source: Source }),
      z.object({
        cell_type: z.literal('code'),
        metadata: JsonObject,
        source: Source,
        outputs: z.array(JsonObject),
        execution_count: z.int().nullable(),
      }),
    ]),
  ),
});

type OldCell = Notebook['cells'][number] & { node: Node };

export function newNotebook({ cells }: EditedCells): string {
  const empty = { cells: [], minor: MINOR_WITH_IDS };
  return spliced(EMPTY_NOTEBOOK, [cellSplice(EMPTY_NOTEBOOK, empty, { cells, outputs: new Map() }, false)]);
}

/** A broken notebook, such as one with a merge's conflicts, may be mended in steps. One of an old format must stay JSON. */
export function keepNotebookValid(path: string, before: string, after: string): void {
  if (!isNotebookName(path)) return;
  const [was, is] = [before === '' ? JSON.parse(EMPTY_NOTEBOOK) : tryJson(before), tryJson(after)];
  const fault = Complete.safeParse(was).success && Complete.safeParse(is).error?.issues[0];
  const unreadable = was !== undefined && is === undefined;
  if (after === before || !(fault || unreadable)) return;
  const why = fault && !unreadable ? `${z.core.toDotPath(fault.path)}: ${fault.message}` : 'it is not JSON';
  throw new Problem(
    `Nothing was written: ${path} would be an invalid notebook (${why}). Write cells as text. ${HOW_TO_WRITE_CELLS}`,
  );
}

/** What the model would otherwise go on believing. */
export function noteOnEdit({ cells }: Notebook, edited: EditedCells): string {
  if (edited.cells.length !== cells.length) return `It now has ${edited.cells.length} cells, numbered anew.`;
  const isStale = ({ number = 0, source }: Cell): boolean =>
    edited.outputs.has(number) && source !== cells[number - 1]?.source;
  return edited.cells.some(isStale) ? 'The saved output is from before this edit.' : '';
}

/** With `clears`, an output that the edited text no longer shows is removed. */
export function cellSplice(json: string, notebook: Notebook, edited: EditedCells, clears: boolean): Splice {
  for (const [number, output] of edited.outputs) {
    if (output.trim() !== notebook.cells[number - 1]?.output.trim()) {
      throw new Problem(
        `Nothing was written: the output of cell ${number} can only be kept or removed whole. ${HOW_TO_WRITE_CELLS}`,
      );
    }
  }
  const list = fieldOf(parseTree(json), 'cells');
  const old = notebook.cells.map((cell, at) => ({ ...cell, node: fieldOf(list, at) }));
  const origins = originsOf(edited.cells, old);
  const unit = /^\s*\{\s*\n([ \t]+)/.exec(json)?.[1] ?? '';
  const rawOf = ({ offset, length }: Node): string => json.slice(offset, offset + length);
  const margin = (depth: number): string => (unit ? `\n${unit.repeat(depth)}` : '');
  const formatted = (cell: object): string => JSON.stringify(cell, null, unit).replaceAll('\n', margin(2));

  /** A list with other items, spaced as it was. */
  function relisted(node: Node, items: string[], depth: number): string {
    const [first, second, last] = [node.children?.[0], node.children?.[1], node.children?.at(-1)];
    if (items.length === 0) return first ? '[]' : rawOf(node);
    const open = first ? json.slice(node.offset + 1, first.offset) : margin(depth + 1);
    const between = first && second ? json.slice(first.offset + first.length, second.offset) : `,${open}`;
    const close = last ? json.slice(last.offset + last.length, node.offset + node.length - 1) : margin(depth);
    return `[${open}${items.join(between)}${close}]`;
  }

  function rewritten({ source }: Cell, was: OldCell): string {
    const parts: [Node, string][] = [];
    if (source !== was.source) {
      const node = fieldOf(was.node, 'source');
      const spellings = new Map(node.children?.map((line) => [line.value.replaceAll('\r\n', '\n'), rawOf(line)]));
      const lines = linesOf(source).map((line) => spellings.get(line) ?? JSON.stringify(line));
      parts.push([node, node.type === 'array' ? relisted(node, lines, 3) : JSON.stringify(source)]);
    }
    if (clears && was.output && !edited.outputs.has(was.number ?? 0)) parts.push([fieldOf(was.node, 'outputs'), '[]']);
    let raw = rawOf(was.node);
    for (const [{ offset, length }, text] of parts.sort(([a], [b]) => b.offset - a.offset)) {
      raw = raw.slice(0, offset - was.node.offset) + text + raw.slice(offset - was.node.offset + length);
    }
    return raw;
  }

  const cells = edited.cells.map((cell, at) => {
    const was = origins.get(cell);
    if (was?.type === cell.type) return rewritten(cell, was);
    const {
      outputs: _,
      execution_count: __,
      attachments,
      ...kept
    } = was ? JSON.parse(rawOf(was.node)) : { attachments: undefined };
    // An approval is bound to the bytes, so the same edit must make the same id.
    const id = notebook.minor >= MINOR_WITH_IDS ? hash('sha256', at + cell.source + json).slice(0, 8) : undefined;
    const own = cell.type === 'code' ? { execution_count: null, outputs: [] } : { attachments };
    const fields = { id, metadata: {}, ...kept, ...own, cell_type: cell.type, source: linesOf(cell.source) };
    // Jupyter sorts the keys, and would otherwise show the cell as changed at its next save.
    return formatted(Object.fromEntries(Object.entries(fields).sort(([a], [b]) => a.localeCompare(b))));
  });
  return { start: list.offset, end: list.offset + list.length, text: relisted(list, cells, 1) };
}

function fieldOf(parent: Node | undefined, key: string | number): Node {
  const node = parent && findNodeAtLocation(parent, [key]);
  if (!node) throw new Problem('The notebook names a field twice, so it cannot be edited by cell. Use write_file.');
  return node;
}

/** The cell that each edited one was. Its text counts before its number, which a model may have changed or used twice. */
function originsOf(cells: Cell[], old: OldCell[]): Map<Cell, OldCell> {
  const origins = new Map<Cell, OldCell>();
  const free = new Set(old);
  const sameText = (a: Cell, b: Cell): boolean => a.source.trim() === b.source.trim();
  const sameNumber = (a: Cell, b: Cell): boolean => a.number === b.number;
  for (const tests of [[sameText, sameNumber], [sameText], [sameNumber]]) {
    for (const cell of cells.filter((it) => !origins.has(it))) {
      const origin = free.values().find((candidate) => tests.every((test) => test(cell, candidate)));
      if (!origin) continue;
      origins.set(cell, origin);
      free.delete(origin);
    }
  }
  return origins;
}
