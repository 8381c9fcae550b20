/** Reads one quoted string as models write them: JSON, Python, or Gemma's delimiters around raw text. */

/** `cut`: the text ended too soon. Otherwise it is wrong at `at`. `tagged`: it is markup, not JSON. */
export type Flaw = { flaw: string; at: number; cut: boolean; tagged?: boolean };

const RAW_QUOTES = ['<|"|>', '<escape>'];
const QUOTES = [...RAW_QUOTES, '"""', "'''", '"', "'"];
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f', '"': '"', '/': '/', '\\': '\\' };
const ESCAPE = /\\(u[\da-fA-F]{4}|[\s\S])/g;

export function quoteAt(text: string, at: number): string | undefined {
  return QUOTES.find((quote) => text.startsWith(quote, at));
}

export function readString(text: string, at: number, quote: string): { value: string; end: number } | Flaw {
  const raw = RAW_QUOTES.includes(quote);
  const start = at + quote.length;
  let close = text.indexOf(quote, start);
  while (!raw && close >= 0 && isEscaped(text, close)) close = text.indexOf(quote, close + 1);
  if (close < 0) return { flaw: 'the text ends inside a string', at: text.length, cut: true };
  const body = text.slice(start, close);
  const value = raw ? body : unescapeString(body, quote);
  if (value !== undefined) return { value, end: close + quote.length };
  return { flaw: 'a backslash must be written as \\\\', at: start + body.indexOf('\\'), cut: false };
}

function isEscaped(text: string, at: number): boolean {
  let slashes = 0;
  while (text[at - slashes - 1] === '\\') slashes++;
  return slashes % 2 === 1;
}

/**
 * A backslash that escapes nothing, as in `\d`, is kept. It shows that the model did not double its backslashes,
 * so where `\b` or `\n` could as well belong to a pattern or a Windows path, there is no safe reading.
 */
export function unescapeString(body: string, quote: string): string | undefined {
  const apostrophesEscaped = quote.startsWith("'") || !/(?<!\\)'/.test(body);
  const looksLikePath = !/\s/.test(body) || /\b[A-Za-z]:\\/.test(body);
  let stray = false;
  let doubtful = false;
  const value = body.replace(ESCAPE, (whole, code: string) => {
    if (code.length > 1) return String.fromCharCode(Number.parseInt(code.slice(1), 16));
    if (code === "'") return apostrophesEscaped ? code : whole;
    doubtful ||= 'bf'.includes(code) || (looksLikePath && 'nrt'.includes(code));
    stray ||= !(code in ESCAPES);
    return ESCAPES[code] ?? whole;
  });
  return stray && doubtful ? undefined : value;
}
