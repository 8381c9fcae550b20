/**
 * Shows a Jupyter notebook as plain text, each cell under a heading line. Reading, searching and editing all work on
 * that text, so a model never has to write code inside JSON strings.
 */

import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import { Problem } from '../../protocol/problem.ts';
import { tryJson } from '../../protocol/tools.ts';
import { lineAt, MOST_MATCHES } from '../../workspace/match.ts';
import type { Splice } from '../../workspace/splice.ts';
import { linesOf } from '../../workspace/text.ts';
import { lastDrawn } from '../screen-text.ts';

const Lines = z.union([z.string(), z.array(z.string())]).transform((lines) => [lines].flat().join(''));
const CellType = z.enum(['code', 'markdown', 'raw']);
const Output = z.object({
  text: Lines.optional(),
  data: z.record(z.string(), z.unknown()).optional(),
  ename: z.string().optional(),
  evalue: z.string().optional(),
  traceback: z.array(z.string()).optional(),
});
const Stored = z.object({
  nbformat: z.literal(4),
  nbformat_minor: z.int().default(0),
  cells: z.array(z.object({ cell_type: CellType, source: Lines, outputs: z.array(Output).default([]) })),
});

/** `number` counts from 1. In edited text it is whatever the heading says, if anything. */
export type Cell = { number?: number; type: z.infer<typeof CellType>; source: string };
export type Notebook = { cells: (Cell & { output: string })[]; minor: number };
/** The cells of edited text, and the text under each output's heading, by its cell's number. */
export type EditedCells = { cells: Cell[]; outputs: Map<number, string> };

const HEADING = String.raw`\[(?:cell(?: (\d+))?: (code|markdown|raw)|output of cell (\d+))\]$`;
const IS_HEADING = new RegExp(`^${HEADING}`);
/** A cell's own line that looks like a heading is shown with one more backslash before it. */
const LIKE_HEADING = new RegExp(String.raw`^(?=\\*${HEADING})`, 'gm');
const ESCAPED_HEADING = new RegExp(String.raw`^\\(?=\\*${HEADING})`, 'gm');

export const HOW_TO_WRITE_CELLS = 'Each cell starts with a line [cell: code] or [cell: markdown].';

export function isNotebookName(path: string): boolean {
  return /\.ipynb$/i.test(path);
}

/** Undefined for any other file, and for a notebook that is broken or of an old format: those are plain text. */
export function notebookIn(path: string, json: string): Notebook | undefined {
  const stored = isNotebookName(path) ? Stored.safeParse(tryJson(json)).data : undefined;
  if (!stored) return undefined;
  const cells = stored.cells.map(({ cell_type, source, outputs }, at) => ({
    number: at + 1,
    type: cell_type,
    source: source.replaceAll('\r\n', '\n'),
    output: outputs.map(outputText).filter(Boolean).join('\n'),
  }));
  return { cells, minor: stored.nbformat_minor };
}

function outputText({ text, data = {}, ename, evalue, traceback }: z.infer<typeof Output>): string {
  const error = ename && (traceback?.join('\n') || `${ename}: ${evalue}`);
  const plain = Lines.safeParse(data['text/plain']).data;
  const others = Object.keys(data).filter((type) => (plain ? type.startsWith('image/') : type !== 'text/plain'));
  const parts = [text, error, plain, others.length > 0 && `(${others.join(', ')})`].filter(Boolean);
  return lastDrawn(stripVTControlCharacters(parts.join('\n')).replaceAll('\0', '')).trimEnd();
}

/** A file's text as the tools show it. */
export function shownText(path: string, text: string): string {
  const notebook = notebookIn(path, text);
  return notebook ? textOfCells(notebook) : text;
}

export function textOfCells({ cells }: Notebook): string {
  const block = (heading: string, body: string): string => `[${heading}]\n${body.replace(LIKE_HEADING, '\\')}\n`;
  return cells
    .map(
      ({ number, type, source, output }) =>
        block(`cell ${number}: ${type}`, source) + (output && block(`output of cell ${number}`, output)),
    )
    .join('');
}

export function startsWithCell(text: string): boolean {
  return IS_HEADING.test(text.trimStart().split('\n', 1)[0] ?? '');
}

/** For each line of the shown text, its cell and whether it is that cell's output. */
export function placesOfLines(text: string): { cell: number; output: boolean }[] {
  let place = { cell: 0, output: false };
  return text.split('\n').map((line) => {
    const heading = IS_HEADING.exec(line);
    if (heading) place = { cell: Number(heading[1] ?? heading[3]), output: heading[3] !== undefined };
    return place;
  });
}

/** Outputs and headings repeat words of the code, and must neither make an edit ambiguous nor be changed along with it. */
export function matchesInCells(text: string, matches: Splice[], all: boolean): Splice[] {
  if (matches.length > MOST_MATCHES) return matches;
  const [lines, places] = [text.split('\n'), placesOfLines(text)];
  const inCells = matches.filter(({ start, end }) => {
    const at = lineAt(text, start) - 1;
    const line = lines[at] ?? '';
    return !places[at]?.output && !(IS_HEADING.test(line) && !text.slice(start, end).startsWith(line));
  });
  return inCells.length > 0 || all ? inCells : matches;
}

export function readCells(text: string): EditedCells {
  const blocks: { heading: RegExpExecArray; body: string }[] = [];
  for (const line of linesOf(text)) {
    const heading = IS_HEADING.exec(line.replace(/\n$/, ''));
    const open = blocks.at(-1);
    if (heading) blocks.push({ heading, body: '' });
    else if (open) open.body += line;
    else if (line.trim())
      throw new Problem(`Nothing was written: text stands before the first cell. ${HOW_TO_WRITE_CELLS}`);
  }
  const edited: EditedCells = { cells: [], outputs: new Map() };
  for (const { heading, body } of blocks) {
    const [, number, type, outputOf] = heading;
    const source = body.replace(/\n$/, '').replace(ESCAPED_HEADING, '');
    if (type) edited.cells.push({ ...(number && { number: Number(number) }), type: CellType.parse(type), source });
    else edited.outputs.set(Number(outputOf), (edited.outputs.get(Number(outputOf)) ?? '') + source);
  }
  return edited;
}
