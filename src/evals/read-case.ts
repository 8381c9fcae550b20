/** From a file to a case, or to its mistakes, each with its line and field. */
import { statSync } from 'node:fs';
import { basename, dirname, extname, resolve } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { stripComments } from 'jsonc-parser';
import { isNode, LineCounter, parseDocument, type YAMLError } from 'yaml';
import { z } from 'zod';
import { messageOf, Problem } from '../protocol/problem.ts';
import { OWN_TOOLS } from '../tools/own-tools.ts';
import { parentsOf } from '../workspace/paths.ts';
import { readText } from '../workspace/text.ts';
import { Case, type Expect, type Files, turnsOf } from './case.ts';
import { CASE_BYTES, readFolder } from './folder.ts';
import { type CallPattern, toolsOf } from './matcher.ts';

/** `folder` is the starting folder that the file names, known even when the case has mistakes. */
export type Reading = { file: string; folder?: string; case?: Case; problems: string[] };

export function readCase(file: string): Reading {
  try {
    if (statSync(file).size > 2 * CASE_BYTES)
      throw new Problem(`A case file may be at most ${(2 * CASE_BYTES) / 2 ** 20} MB.`);
    const text = readText(file);
    if (text === undefined) throw new Problem('It is not a text file.');
    return parseCase(file, text);
  } catch (error) {
    return { file, problems: [`${file}: ${messageOf(error)}`] };
  }
}

/** JSON is read as YAML, of which it is a part, so that its mistakes get line numbers too. */
export function parseCase(file: string, text: string): Reading {
  const lineCounter = new LineCounter();
  const json = extname(file).toLowerCase() === '.json';
  const document = parseDocument(json ? stripComments(text, ' ') : text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
  });
  const at = (offset = 0): string => `${file}:${lineCounter.linePos(offset).line}`;
  const [syntax] = document.errors;
  if (syntax) {
    const line = text.split('\n')[lineCounter.linePos(syntax.pos[0]).line - 1] ?? '';
    return { file, problems: [`${at(syntax.pos[0])}: ${causeOf(syntax, line)}`] };
  }
  let value: unknown;
  try {
    value = document.toJS();
    JSON.stringify(value);
  } catch (error) {
    return { file, problems: [`${at()}: ${messageOf(error).split('\n')[0]}`] };
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    return { file, problems: [`${at()}: A case is one object, with fields such as level, request and expect.`] };

  const named = 'folder' in value && typeof value.folder === 'string' ? value.folder : undefined;
  const folder = named && resolve(dirname(file), named);
  const reported = (mistakes: Mistake[]): Reading => ({
    file,
    folder,
    problems: mistakes.map(({ path, message }) => {
      const nodes = path.map((_, index) => document.getIn(path.slice(0, index + 1), true));
      return `${at(nodes.findLast(isNode)?.range?.[0])}: ${z.core.toDotPath(path)}: ${message}`;
    }),
  });

  const parsed = Case.safeParse(value, {
    error: (issue) => (issue.input === undefined ? 'It is missing.' : undefined),
  });
  if (!parsed.success) return reported(parsed.error.issues.flatMap(flatten));
  const found = { ...parsed.data, name: parsed.data.name ?? basename(file, extname(file)), file };
  const mistakes = mistakesIn(found);
  if (mistakes.length > 0) return reported(mistakes);
  try {
    const files = { ...(folder && readFolder(folder)), ...found.files };
    return { file, folder, case: { ...found, files }, problems: [] };
  } catch (error) {
    return reported([{ path: ['folder'], message: messageOf(error) }]);
  }
}

/** The parser's own words miss what copying from a web page or a chat leaves behind. */
function causeOf({ code, message }: YAMLError, line: string): string {
  if (code === 'MULTIPLE_DOCS') return 'A file holds one case.';
  if (line.startsWith('```')) return 'Remove the Markdown code fence around the case.';
  return line.includes('\u00a0') ? `${message}. This line has a no-break space: use a plain one.` : message;
}

/** Of a union's alternatives, the one that came closest is the one that was meant. */
function flatten(issue: z.core.$ZodIssue): Mistake[] {
  const below = (mistakes: Mistake[]): Mistake[] =>
    mistakes.map(({ path, message }) => ({ path: [...issue.path, ...path], message }));
  if (issue.code === 'unrecognized_keys')
    return below(issue.keys.map((key) => ({ path: [key], message: 'There is no such field.' })));
  if (issue.code === 'invalid_key') return below(issue.issues.flatMap(flatten));
  if (issue.code !== 'invalid_union' || issue.errors.length === 0) return [issue];
  const meant = issue.errors.filter((issues) => !issues.every(isWrongKind)).map((issues) => issues.flatMap(flatten));
  const [closest] = meant.sort((a, b) => a.length - b.length);
  if (closest) return below(closest);
  const kinds = [...new Set(issue.errors.flat().flatMap(kindsOf))].join(' or ');
  return [{ path: issue.path, message: issue.message === 'It is missing.' ? issue.message : `Expected ${kinds}.` }];
}

function isWrongKind(issue: z.core.$ZodIssue): boolean {
  if (issue.path.length > 0) return false;
  return issue.code === 'invalid_type' || (issue.code === 'invalid_union' && issue.errors.flat().every(isWrongKind));
}

function kindsOf(issue: z.core.$ZodIssue): string[] {
  if (issue.code === 'invalid_union') return issue.errors.flat().flatMap(kindsOf);
  return issue.code === 'invalid_type' ? [issue.expected] : [];
}

type Mistake = { path: PropertyKey[]; message: string };

const NOT_FOR_UNITS = ['calls', 'forbidden', 'order', 'steps', 'handOver'] as const;

/** The mistakes that a schema cannot see, each of which would let a case pass or fail for no good reason. */
function mistakesIn(given: Case): Mistake[] {
  const mistakes: Mistake[] = [];
  const add = (path: PropertyKey[], message: string): void => void mistakes.push({ path, message });
  const known = OWN_TOOLS.map(({ name }) => name);
  for (const [index, { name }] of given.tools.entries()) {
    if (known.includes(name)) add(['tools', index, 'name'], `There is already a tool named ${name}.`);
    known.push(name);
  }

  function checkTools(path: PropertyKey[], pattern: CallPattern): void {
    const fromServer = (name: string): boolean => name.startsWith('mcp__') && Object.keys(given.servers).length > 0;
    for (const name of toolsOf(pattern).filter((name) => !known.includes(name) && !fromServer(name)))
      add(path, `There is no tool named ${name}. Did you mean ${closest(name, known)}?`);
  }

  function checkFiles(path: PropertyKey[], files: Files): void {
    for (const name of Object.keys(files)) {
      const clash = parentsOf(name).find((parent) => Object.hasOwn(files, parent));
      if (clash) add([...path, name], `${clash} cannot be both a file and a folder.`);
    }
  }

  function checkExpect(path: PropertyKey[], expect: Expect): void {
    for (const list of ['calls', 'forbidden'] as const)
      for (const [index, pattern] of expect[list].entries()) checkTools([...path, list, index], pattern);
    for (const [index, rule] of expect.order.entries())
      for (const side of ['first', 'before'] as const) checkTools([...path, 'order', index, side], rule[side]);
    checkFiles([...path, 'hidden'], expect.hidden);
    if (isGiven(expect.hidden) && !isGiven(expect.commands)) add([...path, 'hidden'], 'No command uses these files.');
    if (given.level !== 'unit' && expect.fails !== undefined) add([...path, 'fails'], 'It is for unit cases only.');
  }

  checkFiles(['files'], given.files);
  checkExpect(['expect'], given.expect);
  if (given.level === 'unit') {
    checkTools(['call', 'tool'], given.call.tool);
    for (const field of NOT_FOR_UNITS.filter((field) => isGiven(given.expect[field])))
      add(['expect', field], 'It judges a model, and a unit case has none.');
    return mistakes;
  }

  const turns = turnsOf(given);
  for (const [number, turn] of turns.entries()) {
    const path = given.level === 'journey' ? ['turns', number] : [];
    if (given.level === 'journey') checkExpect([...path, 'expect'], turn.expect);
    for (const [index, { call }] of turn.decisions.entries())
      if (call) checkTools([...path, 'decisions', index, 'call'], call);
  }
  if (![given, ...turns].some(({ expect }) => judgesSomething(expect)))
    add(['expect'], 'The case expects nothing, so it could never fail.');
  return mistakes;
}

function isGiven(value: unknown): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : value !== undefined;
}

function judgesSomething({ orderShare: _, mayChange, ...rest }: Expect): boolean {
  return mayChange !== undefined || Object.values(rest).some(isGiven);
}
