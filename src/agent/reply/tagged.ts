/** Arguments written between tags, as Qwen3-Coder and GLM do. Values are not escaped, so they may hold the same tags. */
import { type Literal, matchAt, type ObjectLiteral, type Read } from './literal.ts';
import type { Flaw } from './strings.ts';

type Tags = {
  /** Opens an argument and captures its name. */
  open: RegExp;
  /** Any opening or closing tag of a value. */
  either: RegExp;
  close: string;
  /** Ends the call. */
  end: RegExp;
  /** Whether a value is set off by a line break at each end. */
  framed: boolean;
};

export const QWEN_TAGS: Tags = {
  open: /\s*<parameter(?:=| name=)"?([^>"\n]+)"?>/y,
  either: /<parameter(?:=| name=)[^>\n]+>|<\/parameter>/g,
  close: '</parameter>',
  end: /\s*(?:<\/function>|<\/invoke>|(?=<\/tool_call>))/y,
  framed: true,
};

export const GLM_TAGS: Tags = {
  open: /\s*<arg_key>([^<]+)<\/arg_key>\s*<arg_value>/y,
  either: /<\/?arg_value>/g,
  close: '</arg_value>',
  end: /\s*(?=<\/tool_call>)/y,
  framed: false,
};

export function readTagged(text: string, start: number, tags: Tags): Read<ObjectLiteral> | Flaw {
  const fields = new Map<string, Literal>();
  let at = start;
  const flawed = (flaw: string, cut: boolean): Flaw => ({ flaw, at, cut, tagged: true });
  for (let open = matchAt(tags.open, text, at); open; open = matchAt(tags.open, text, at)) {
    const key = open[1]?.trim() ?? '';
    const from = at + open[0].length;
    const to = closingTag(text, from, tags) ?? unpairedEnd(text, from, key, tags);
    if (to === undefined) return flawed(`${tags.close} is missing`, !/<\/(function|tool_call)>\s*$/.test(text));
    if (fields.has(key)) return flawed(`"${key}" is given twice`, false);
    const value = tags.framed ? unframed(text.slice(from, to)) : text.slice(from, to);
    fields.set(key, { kind: 'untyped', value, source: value });
    at = text.startsWith(tags.close, to) ? to + tags.close.length : to;
  }
  const end = matchAt(tags.end, text, at);
  if (!end) return flawed('the call is not closed', /^\s*(<[^>]*)?$/.test(text.slice(at)));
  return { literal: { kind: 'object', fields, source: text.slice(start, at) }, end: at + end[0].length };
}

function unframed(value: string): string {
  return value.startsWith('\r\n') ? value.replace(/^\r\n|\r\n$/g, '') : value.replace(/^\n|\n$/g, '');
}

/** The tag that closes a value is one that pairs with none inside it, and that the rest of a call follows. */
function closingTag(text: string, from: number, tags: Tags): number | undefined {
  let depth = 0;
  let tag = matchAt(tags.either, text, from);
  while (tag) {
    const after = tag.index + tag[0].length;
    const next = matchAt(tags.either, text, after);
    if (tag[0] !== tags.close) depth++;
    else if (depth > 0) depth--;
    else if (next?.[0] !== tags.close) {
      const followed = matchAt(tags.open, text, after) ?? matchAt(tags.end, text, after);
      if (followed || !next) return tag.index;
    }
    tag = next;
  }
  return undefined;
}

/** Where a value ends when its tags do not pair up, in the cases that leave no doubt. */
function unpairedEnd(text: string, from: number, key: string, tags: Tags): number | undefined {
  const pathLine = key === 'path' && matchAt(/\n?[^\n<]+\n/y, text, from)?.[0];
  if (pathLine && matchAt(tags.open, text, from + pathLine.length)) return from + pathLine.length;

  const close = text.indexOf(tags.close, from);
  const value =
    close < 0
      ? /^[\s\S]*(?=<\/function>\s*(?:<\/tool_call>\s*)?$)/.exec(text.slice(from))?.[0]
      : text.slice(from, close);
  const mayHoldMore = /<function=|<tool_call>|<arg_key>|^\s*<parameter/m;
  return value === undefined || mayHoldMore.test(value) ? undefined : from + value.length;
}
