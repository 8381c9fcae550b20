/** Matches a tool's or an argument's name that is almost right. A name that could mean two things is left as it is. */
import type { ToolSpec } from '../../protocol/tools.ts';

const ARGUMENT_SYNONYMS: Record<string, string[]> = {
  path: ['file', 'file_path', 'file_name', 'directory', 'dir', 'folder', 'source', 'from'],
  paths: ['files', 'file_paths'],
  to: ['destination', 'dest', 'new_path'],
  content: ['text', 'file_text', 'file_content'],
  old_string: ['old', 'old_str', 'old_text'],
  new_string: ['new', 'new_str', 'new_text'],
  pattern: ['query', 'regex'],
  command: ['cmd'],
  message: ['commit_message', 'msg'],
};

/** A name without its case, separators and plural. */
function stem(name: string): string {
  return name.toLowerCase().replace(/[\s_.-]|s$/g, '');
}

function means(written: string, name: string, synonyms: string[] = []): boolean {
  return [name, ...synonyms].some((known) => stem(known) === stem(written));
}

function sole<Item>(items: Item[]): Item | undefined {
  return items.length === 1 ? items[0] : undefined;
}

export function toolNamed(written: string, tools: ToolSpec[]): ToolSpec | undefined {
  const exact = tools.find((tool) => tool.name === written);
  if (exact) return exact;
  const bare = written.trim().replace(/^(functions?|tools?|default_api)[.:/]|<\|.*|\(\)$|:\d+$/g, '');
  return sole(tools.filter(({ name, traits }) => means(bare, name, traits?.aliases)));
}

/** The renames, from written name to the schema's. */
export function argumentRenames(written: string[], known: string[], own: boolean): Map<string, string> {
  const unknown = written.filter((name) => !known.includes(name));
  const missing = known.filter((name) => !written.includes(name));
  const fits = (from: string, to: string): boolean => means(from, to, own ? ARGUMENT_SYNONYMS[to] : []);
  const renames = new Map<string, string>();
  for (const from of unknown) {
    const to = sole(missing.filter((name) => fits(from, name)));
    if (to && sole(unknown.filter((name) => fits(name, to)))) renames.set(from, to);
  }
  return renames;
}
