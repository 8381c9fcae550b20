/** The mistakes that a schema cannot see, each of which would let a case pass or fail for no good reason. */

import { closest } from 'fastest-levenshtein';
import { OWN_TOOLS } from '../tools/own-tools.ts';
import { parentsOf } from '../workspace/paths.ts';
import type { Case, Expect, Files } from './case.ts';
import { type CallPattern, toolsOf } from './matcher.ts';

export type Mistake = { path: PropertyKey[]; message: string };

const NOT_FOR_UNITS = ['calls', 'forbidden', 'order', 'steps', 'handOver'] as const;

export function mistakesIn(given: Case): Mistake[] {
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

  const turns = given.level === 'journey' ? given.turns : [given];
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
