/** Puts corrected code into its file. Each definition takes the place of its namesake, and all else in the file stays. */
import { diffArrays } from 'diff';
import { WORD } from './names.ts';
import { tagsOf } from './parser.ts';
import type { Definition } from './tags.ts';

/** The lines from `start` up to `end`, counted from 0, give way to `lines`. */
type Replacement = { start: number; end: number; lines: string[] };
type Parsed = { lines: string[]; definitions: Definition[] };

/** A method that is given without its class parses only inside one. */
const WRAPPER = 'JuniorWrapper';

/** A line of an import, with those of a list in brackets. */
const IMPORT = /^(import|from|use|using|package|require|#include)\b|^\s+[\w"'][\w"'./ -]*,?$|^[)}]/;

const DOCSTRING = /^[ \t]*[ru]?("""|''')[\s\S]*?\1/;

const EXPORTED = /^\s*((?:export(?: default)?|pub(?:\(\w+\))?) )/;

const indentOf = (line = ''): string => /^[ \t]*/.exec(line)?.[0] ?? '';
const isFilled = (line: string): boolean => line.trim() !== '';
const isWithin = (inner: Definition, outer: Definition): boolean =>
  inner.depth > outer.depth && outer.first <= inner.first && inner.last <= outer.last;

function indented(lines: string[], indent: string): string[] {
  const own = indentOf(lines.find(isFilled));
  return lines.map((line) => (isFilled(line) && line.startsWith(own) ? indent + line.slice(own.length) : line));
}

async function parsed(path: string, lines: string[]): Promise<Parsed> {
  const { definitions = [] } = (await tagsOf(path, `${lines.join('\n')}\n`)) ?? {};
  return { lines, definitions };
}

/** Undefined where the code has no place in the file. Both texts end their lines in LF. */
export async function withCorrection(path: string, text: string, code: string): Promise<string | undefined> {
  const file = await parsed(path, text.split('\n'));
  const block = await parsed(path, indented(code.trimEnd().split('\n'), ''));
  const lines = isWholeFile(file, block) ? withEnds(file.lines, block.lines) : await withDefinitions(path, file, block);
  return lines && withDocstrings(file, await parsed(path, lines)).join('\n');
}

async function withDefinitions(path: string, file: Parsed, block: Parsed): Promise<string[] | undefined> {
  let replacements = replacementsOf(file, block);
  if (replacements.length > 0) replacements.push(...openingOf(file, block));
  else replacements = replacementsOf(file, await parsed(path, [`class ${WRAPPER} {`, ...block.lines, '}']));
  if (replacements.length === 0) return undefined;
  let [lines, limit] = [file.lines, Infinity];
  for (const { start, end, lines: fresh } of replacements.sort((a, b) => b.start - a.start || b.end - a.end)) {
    if (end > limit) continue;
    [lines, limit] = [lines.toSpliced(start, end - start, ...fresh), start];
  }
  return lines;
}

/** Where a definition's body begins, and the docstring that stands there. */
function docstringOf({ lines }: Parsed, { line, last }: Definition): { at: number; text: string[] } | undefined {
  const opens = lines.slice(line - 1, last).findIndex((one) => /:\s*(#.*)?$/.test(one));
  if (opens < 0) return undefined;
  const text = DOCSTRING.exec(lines.slice(line + opens, last).join('\n'))?.[0];
  return { at: line + opens, text: text?.split('\n') ?? [] };
}

/** A docstring lies inside its definition, and would go with the old code where the model left it out. */
function withDocstrings(file: Parsed, corrected: Parsed): string[] {
  const sameAs = (one: Definition) => (other: Definition) => other.name === one.name && other.owner === one.owner;
  return corrected.definitions.reduceRight((lines, one) => {
    const [old, twin] = file.definitions.filter(sameAs(one));
    const [had, has] = [old && !twin ? docstringOf(file, old) : undefined, docstringOf(corrected, one)];
    if (!had?.text.length || has?.text.length !== 0) return lines;
    return lines.toSpliced(has.at, 0, ...indented(had.text, indentOf(lines.slice(has.at).find(isFilled))));
  }, corrected.lines);
}

/** It has each of the file's definitions, and most of what stands between them. */
function isWholeFile(file: Parsed, block: Parsed): boolean {
  const top = file.definitions.filter(({ depth }) => depth === 0);
  const from = top[0]?.first ?? 1;
  const between = file.lines.filter(
    (line, at) => isFilled(line) && at + 1 >= from && !top.some(({ first, last }) => first <= at + 1 && at + 1 <= last),
  );
  const hasAll = file.definitions.every(
    ({ name, kind }) => kind !== 'function' || block.definitions.some((one) => one.name === name),
  );
  return (
    hasAll && between.length > 0 && between.filter((line) => block.lines.includes(line)).length >= between.length / 2
  );
}

/** A model often leaves out a file's heading and its closing notes. */
function withEnds(old: string[], fresh: string[]): string[] {
  const parts = diffArrays(old, fresh);
  const isEnd = (at: number): boolean =>
    at === 0 ? !parts[1]?.added : at === parts.length - 1 && !parts[at - 1]?.added;
  const lines = parts.flatMap(({ removed, value }, at) => (!removed || isEnd(at) ? value : []));
  return old.at(-1) === '' && lines.at(-1) !== '' ? [...lines, ''] : lines;
}

function replacementsOf(file: Parsed, block: Parsed): Replacement[] {
  const linesOf = ({ first, last }: Definition): string[] => block.lines.slice(first - 1, last);
  function namesake(given: Definition): Definition | undefined {
    const owner = given.owner.replace(WRAPPER, '');
    const alike = file.definitions.filter((one) => one.name === given.name && one.owner.endsWith(owner));
    const signature = block.lines[given.line - 1]?.trim();
    const same = alike.filter(({ line }) => file.lines[line - 1]?.trim() === signature);
    return [same, alike.filter((one) => one.owner === owner), alike].find(({ length }) => length === 1)?.[0];
  }

  /** A class that is given with only some of its methods keeps the others. */
  function units(given: Definition[]): Definition[] {
    return given.flatMap((outer) => {
      const inner = block.definitions.filter((one) => isWithin(one, outer) && one.depth === outer.depth + 1);
      const old = namesake(outer);
      const lacks = (one: Definition): boolean =>
        old !== undefined &&
        isWithin(one, old) &&
        one.depth === old.depth + 1 &&
        !inner.some(({ name }) => name === one.name);
      const isPartial = old ? file.definitions.some(lacks) : inner.some(namesake);
      return outer.kind !== 'function' && isPartial ? units(inner) : outer;
    });
  }

  const given = units(block.definitions.filter(({ depth }) => depth === 0));
  // Of a definition that is shown wrong and then right, the last counts.
  const pairs = new Map(given.flatMap((one) => [namesake(one) ?? []].flat().map((old) => [old, one] as const)));
  const used = new Set([...pairs.values()].flatMap((one) => linesOf(one).join('\n').match(WORD) ?? []));
  // An example of use is no part of the correction, and a new helper is.
  const helpers = given.filter((one) => used.has(one.name) && !file.definitions.some(({ name }) => name === one.name));
  return [...pairs].map(([old, one], at) => {
    const indent = indentOf(file.lines[old.first - 1]);
    const added = at === 0 ? helpers.flatMap((helper) => [...indented(linesOf(helper), indent), '']) : [];
    // Decorators, attributes and an `export` that the model left out stay.
    const start = one.first === one.line && old.first < old.line ? old.line : old.first;
    const exported = EXPORTED.exec(file.lines[old.line - 1] ?? '')?.[1] ?? '';
    const lines = indented(linesOf(one), indent).map((line, row) =>
      row === one.line - one.first && !EXPORTED.test(line) ? line.replace(/^\s*/, (blank) => blank + exported) : line,
    );
    return {
      start: start - 1,
      end: old.last,
      lines: start === old.first ? [...added, ...lines] : [...lines, '', ...added].slice(0, -1),
    };
  });
}

/** Imports that the correction adds. An old line goes only where a new one has all of its words. */
function openingOf(file: Parsed, block: Parsed): Replacement[] {
  const [old = [], fresh = []] = [file, block].map(({ lines, definitions }) => {
    const before = lines.slice(0, (definitions[0]?.first ?? 1) - 1);
    return before.slice(0, before.findLastIndex((line) => IMPORT.test(line)) + 1);
  });
  const added = fresh.filter((line) => IMPORT.test(line) && !file.lines.includes(line));
  if (added.length === 0) return [];
  const words = new Set(added.join(' ').match(WORD));
  const parts = diffArrays(old, fresh);
  const lines = parts.flatMap(({ added: isNew, removed, value }, at) => {
    if (isNew) return value.filter((line) => IMPORT.test(line));
    const isReplaced = (line: string): boolean =>
      isFilled(line) && (line.match(WORD) ?? []).every((word) => words.has(word));
    return removed && parts[at + 1]?.added ? value.filter((line) => !isReplaced(line)) : value;
  });
  if (old.length > 0) return [{ start: 0, end: old.length, lines }];
  // They go below the file's heading, and above the comment of its first definition.
  const first = (file.definitions[0]?.first ?? 1) - 1;
  const start = file.lines.slice(0, first).findLastIndex((line) => !isFilled(line)) + 1;
  return [{ start, end: start, lines: [...lines, ''] }];
}
