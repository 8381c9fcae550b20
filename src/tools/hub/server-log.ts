import { stripVTControlCharacters } from 'node:util';

const LOG_CHARS = 50_000;
/** Shorter values are settings such as `1` or `debug`, and blanking them would garble the log. */
const SHORTEST_SECRET = 8;

export type ServerLog = {
  add(text: string): void;
  /** Values that the log must never show. */
  hide(values: string[]): void;
  redact(text: string): string;
  text(): string;
};

/** The end of what a server has printed. */
export function openServerLog(): ServerLog {
  const secrets = new Set<string>();
  let kept = '';
  const redact = (text: string): string => [...secrets].reduce((left, secret) => left.replaceAll(secret, '•••'), text);
  return {
    add(text) {
      kept = redact(kept + text).slice(-LOG_CHARS);
    },
    hide(values) {
      const forms = values.flatMap((value) => [value, value.replace(/^(Bearer|Basic|Token) +/i, '')]);
      for (const form of forms) if (form.length >= SHORTEST_SECRET) secrets.add(form);
    },
    redact,
    text: () => stripVTControlCharacters(kept),
  };
}
