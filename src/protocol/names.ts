/** Matches a tool's or an argument's name that is almost right. A name that could mean two things is left as it is. */
import type { ToolSpec, ToolTraits } from './tools.ts';

const FOLDER = ['directory', 'dir', 'folder', 'dir_path', 'target_directory'];

const ARGUMENT_SYNONYMS: Record<string, string[]> = {
  path: [
    'file',
    'file_path',
    'file_name',
    'target_file',
    'absolute_path',
    'notebook_path',
    'source',
    'from',
    ...FOLDER,
  ],
  paths: ['files', 'file_paths'],
  to: ['destination', 'dest', 'new_path', 'new_name'],
  name: ['symbol', 'symbol_name', 'name_path', 'old_name'],
  symbol: ['symbol_name', 'name_path'],
  question: ['prompt', 'query', 'task'],
  context: ['-C', 'context_lines'],
  lines_before: ['-B', 'before_context'],
  lines_after: ['-A', 'after_context'],
  content: ['text', 'file_text', 'file_content'],
  old_string: ['old', 'old_str', 'old_text'],
  new_string: ['new', 'new_str', 'new_text'],
  pattern: ['query', 'regex'],
  replace_all: ['all_occurrences'],
  offset: ['start_line', 'line_start', 'from_line', 'first_line', 'start'],
  end_line: ['line_end', 'to_line', 'last_line', 'end'],
  view_range: ['line_range', 'range'],
  limit: ['max_lines', 'line_count', 'num_lines', 'n_lines', 'head_limit', 'max_results'],
  glob: ['include', 'include_pattern', 'file_pattern', 'glob_pattern', 'file_glob', 'pattern'],
  depth: ['max_depth'],
  ignore_case: ['-i', 'case_insensitive'],
  literal: ['fixed_strings'],
  line_numbers: ['-n'],
  command: ['cmd'],
  cwd: ['workdir', 'working_dir', 'working_directory', 'path', ...FOLDER],
  background: ['run_in_background', 'is_background'],
  timeout: ['timeout_seconds', 'timeout_sec'],
  message: ['commit_message', 'msg'],
};

/** Other agents' tools have the model say why it makes a call. */
const REMARKS = ['description', 'explanation', 'justification', 'reason', 'reasoning', 'thought', 'purpose', 'intent'];
/** In a commit, a question or a report, such words could be part of what is to be said. */
const TAKE_REMARKS = ['read', 'change', 'command', 'plan', 'explore'];

/** Whether an argument that a tool does not have leaves the call's meaning as it is. */
export function asksNothing(name: string, value: unknown, traits: ToolTraits | undefined): boolean {
  if (value === null) return true;
  return typeof value === 'string' && REMARKS.includes(stem(name)) && TAKE_REMARKS.includes(traits?.intent ?? '');
}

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
