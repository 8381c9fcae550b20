/** A symbol's name as people write it, and where it stands in a line. */
import { Problem } from '../protocol/problem.ts';
import type { Definition } from './tags.ts';

/** `owners` are the classes, modules or packages that were written before the name. */
export type SymbolName = { name: string; owners: string[] };

export const WORD = /[\p{ID_Start}_$][\p{ID_Continue}$]*/gu;
const LONGEST = 300;

/** Takes `save`, `Model.save`, `Model::save`, `Model#save`, `(*Model).Save` and `def save()` alike. */
export function readName(written: string): SymbolName {
  if (written.length > LONGEST) throw new Problem(`A symbol's name can have at most ${LONGEST} characters.`);
  const bare = written
    .trim()
    .replace(/^\(\*?(\w+)\)/, '$1')
    .replace(/\s*[(<].*$/s, '');
  const parts = (bare.split(/\s+/).at(-1) ?? '').split(/\.|::?|->|\\|(?<=\w)#/).filter(Boolean);
  const name = parts.pop();
  if (!name) throw new Problem(`${JSON.stringify(written)} is no name of a symbol. Give one such as Model.save.`);
  return { name, owners: parts };
}

export const fullName = ({ owner, name }: Pick<Definition, 'owner' | 'name'>): string =>
  owner ? `${owner}.${name}` : name;

/** Each owner that was written must be one of the definition's, or a part of its file's path. */
export function isNamed(definition: Definition, path: string, { name, owners }: SymbolName): boolean {
  if (definition.name !== name || definition.kind === 'section') return false;
  const known = [...path.split(/[/.]/), ...definition.owner.split('.')];
  return owners.every((owner) => owner.split('/').every((part) => known.includes(part)));
}

/** The columns at which `name` is a whole word. */
export function columnsOf(name: string, line: string): number[] {
  const columns: number[] = [];
  for (let at = line.indexOf(name); at >= 0; at = line.indexOf(name, at + 1)) {
    const [before, after] = [line.slice(Math.max(0, at - 2), at), line.slice(at + name.length, at + name.length + 2)];
    if (!/\p{ID_Continue}$/u.test(before) && !/^[\p{ID_Continue}$]/u.test(after)) columns.push(at);
  }
  return columns;
}
