import type { CallWords, Thought, ToolUse } from '../protocol/timeline.ts';
import type { Call, ToolSpec, ToolTraits } from '../protocol/tools.ts';
import { plural } from './format.ts';

export function traitsOf(call: Call, tools: ToolSpec[]): ToolTraits | undefined {
  return call.own ?? tools.find(({ name }) => name === call.name)?.traits;
}

export function describeCall(call: Call, tools: ToolSpec[]): CallWords {
  const traits = traitsOf(call, tools);
  if (!traits) return { asked: 'Call', done: 'Called', subject: call.name };
  const [asked, done] = traits.verbs;
  const given = traits.subject.flatMap((name) => (call.args[name] === undefined ? [] : String(call.args[name])));
  const wholeFolder = traits.intent === 'read' && traits.subject.some((name) => traits.paths?.includes(name));
  return { asked, done, subject: given.join(' → ') || (wholeFolder ? 'the folder' : '') };
}

/** "Thought, read 3 files, searched for get_db and 1 more". */
export function summariseLooks(items: (ToolUse | Thought)[]): string {
  const uses = items.filter((item) => 'call' in item);
  const parts = [...Map.groupBy(uses, ({ words }) => words.done)].map(([verb, alike]) => {
    const [first, ...others] = new Set(alike.map(({ words }) => words.subject));
    if (others.length === 0) return `${verb} ${first}`;
    const showedFiles = alike.some(({ end }) => end?.result.seen);
    const files = new Set(
      alike.flatMap(({ intent, words }) => (intent?.kind === 'read' ? intent.paths : words.subject)),
    );
    return `${verb} ${showedFiles ? plural(files.size, 'file') : `${first} and ${others.length} more`}`;
  });
  return [...(uses.length < items.length ? ['Thought'] : []), ...parts]
    .map((part, index) => (index === 0 ? part : part.charAt(0).toLowerCase() + part.slice(1)))
    .join(', ');
}
