/** Takes secrets out of what leaves the machine. A secret that is found anywhere is removed everywhere. */

import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { App } from '../app/app.ts';
import type { ChatEvent } from '../protocol/events.ts';
import { guardOf } from '../protocol/guards.ts';
import { LEAST_SECRET_CHARS, type Masks, mapStrings, masksOf, type Secret } from '../protocol/masks.ts';
import type { Blobs } from '../protocol/storage.ts';
import { fieldsOf, tryJson } from '../protocol/tools.ts';
import { guardsIn } from '../system/guarded.ts';
import { looksSecret } from '../system/sandbox/environment.ts';
import { secretsOf } from '../workspace/secrets/project.ts';
import { isOrdinary, isTooCommon, secretsInFile, secretsOfSetting, spellingsOf } from '../workspace/secrets/values.ts';
import { decodeText } from '../workspace/text.ts';

const REDACTED = '[redacted]';
const SECRET_NAME = '(?:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|private[_-]?key|credentials?)';

/** What secretlint passes over: keys of another length or maker. Group 1 is the secret. */
const SHAPES = [
  /\b((?:sk|pk|rk)[-_](?=[a-z_-]{0,40}[A-Z\d])[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|hf_[A-Za-z\d]{20,}|npm_[A-Za-z\d]{20,}|xox[a-z]-[\w-]{10,}|AKIA[A-Z\d]{16}|AIza[\w-]{30,})/g,
  /(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})/g,
  /\b(?:Bearer|Basic) ((?=[a-z]*[^a-z\s])[\w.~+/=-]{16,})/g,
];
/** Secrets known only by their name. Group 1 is the name, and group 2 the value. */
const NAMED = [
  /(:)\/\/[^\s:/@]{0,200}:([^\s@/]{1,200})@/g,
  new RegExp(String.raw`(${SECRET_NAME}(?:_key)?)["']? ?[:=] ?["']([^\s"']{1,500})["']`, 'gi'),
  // Unquoted, it is told from code by a digit or a dash, and by having no bracket.
  new RegExp(
    String.raw`(${SECRET_NAME}(?:_key)?)(?: ?= ?|: | is )((?=\S{0,500}[\d-])[^\s"'(){}[\],;]{1,500})(?![^\s"',;])`,
    'gi',
  ),
];
/** It may have been cut short, so it needs no end. */
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----((?:(?!-----)[\s\S]){1,8000})/g;
const LINE_OF_KEY = /^(?:[A-Za-z\d+/]{20,}=*|[A-Za-z\d+/]{6,}=+)$/;
/** secretlint takes more than linear time over one text, so it gets a piece at a time. */
const LINTED_CHARS = 64_000;
const LINTED_OVERLAP = 1_000;

export type Redactor = {
  /** Looks for secrets in every string of a value. */
  learn(value: unknown): Promise<void>;
  /** A copy with the secrets learned so far replaced. */
  clean<Value>(value: Value): Value;
};

/** `known` are secrets already. Those in the environment count too. */
export function createRedactor(known: Secret[], env: NodeJS.ProcessEnv): Redactor {
  const secrets = new Map<string, Secret>();
  let masks: Masks | undefined;
  function add(secret: Secret): void {
    const key = `${secret.assignedTo ?? ''}=${secret.value}`;
    if (secret.value.length < LEAST_SECRET_CHARS || secrets.has(key)) return;
    secrets.set(key, secret);
    masks = undefined;
  }
  /** As it is, and as it stands inside a call's JSON arguments. */
  function addFound(found: string): void {
    const value = found.trim();
    if (!isTooCommon(value))
      for (const text of [value, JSON.stringify(value).slice(1, -1)]) add({ label: '', value: text });
  }
  function find(text: string): void {
    for (const shape of SHAPES) for (const [, value = ''] of text.matchAll(shape)) addFound(value);
    for (const [, body = ''] of text.matchAll(PRIVATE_KEY))
      for (const line of body.split(/[\s"']|\\+[rn]/)) if (LINE_OF_KEY.test(line)) addFound(line);
    for (const [, name = '', value = ''] of NAMED.flatMap((shape) => [...text.matchAll(shape)])) {
      // Code is full of constants such as `CSRF_TOKEN = "csrf_field"`, whose words must stay readable elsewhere.
      const onlyWords = value.split(/[._-]/).every((part) => !/\d/.test(part) && isOrdinary(part));
      for (const secret of secretsOfSetting('secret', value))
        if (onlyWords || secret.assignedTo) add({ ...secret, assignedTo: name });
        else addFound(secret.value);
    }
  }
  for (const secret of known) add(secret);
  for (const [name, value = ''] of Object.entries(env)) {
    if (!looksSecret(name, value) || (isAbsolute(value) && existsSync(value))) continue;
    for (const secret of secretsOfSetting(name, value).flatMap(spellingsOf)) add(secret);
  }

  return {
    async learn(value) {
      const texts = [...new Set(stringsIn(value))];
      for (const text of texts) find(text);
      const all = texts.join('\n');
      for (let at = 0; at < all.length; at += LINTED_CHARS)
        for (const secret of await lintSecrets(all.slice(at, at + LINTED_CHARS + LINTED_OVERLAP))) addFound(secret);
    },
    clean: (value) =>
      mapStrings(value, (text) => {
        masks ??= masksOf([...secrets.values()]);
        return masks.mask(text, () => REDACTED);
      }),
  };
}

/**
 * Knows the keys that Junior holds, the folder's secret files as they are now and as the events show them, and
 * whatever else in the events looks like a secret.
 */
export async function redactorFor(
  { store, secrets }: Pick<App, 'store' | 'secrets'>,
  events: ChatEvent[],
): Promise<Redactor> {
  const folder = events.findLast((event) => event.type === 'chat.opened')?.grant?.folder;
  const guard = folder ? guardsIn(folder) : guardOf;
  const isSecret = (path: string): boolean => guard(path) === 'secret';
  const versions = new Map(events.flatMap(versionsIn).filter(([, path]) => isSecret(path)));
  const shown = [
    ...(await secrets.values()).flatMap(tokensIn).flatMap((value) => secretsOfSetting('secret', value)),
    ...[...versions].flatMap(([hash, path]) => secretsInFile(path, textOf(store.blobs, hash))),
    ...events.flatMap((event) => secretsReadIn(event, isSecret)),
  ];
  const redactor = createRedactor(
    [...(folder ? secretsOf(folder).list() : []), ...shown.flatMap(spellingsOf)],
    process.env,
  );
  await redactor.learn(events);
  return redactor;
}

/** A sign-in is stored whole, as JSON. */
function tokensIn(secret: string): string[] {
  const { access_token, refresh_token, id_token, client_secret } = fieldsOf(tryJson(secret));
  return [secret, ...stringsIn([access_token, refresh_token, id_token, client_secret])];
}

export function textOf(blobs: Blobs, hash: string): string {
  const bytes = blobs.get(hash);
  return (bytes && decodeText(bytes)?.text) ?? '';
}

/** The hash and the path of each file's version that an event names. */
function versionsIn(event: ChatEvent): [string, string][] {
  const holder = event.type === 'approval.requested' ? event.approval : event;
  const changed = 'intent' in holder ? holder.intent : holder;
  return ('changes' in changed ? changed.changes : []).flatMap(({ path, before, after }) =>
    [before, after].flatMap((version): [string, string][] => (version ? [[version.hash, path]] : [])),
  );
}

/** What a tool was given for a secret file, or gave from one. The file may be gone by now. */
function secretsReadIn(event: ChatEvent, isSecret: (path: string) => boolean): Secret[] {
  if (event.type !== 'tool.finished') return [];
  const { path, pattern, ...others } = event.call.args;
  if (typeof path !== 'string' || !isSecret(path)) return [];
  const { failed, text } = event.result;
  const read = pattern === undefined ? text : [...text.matchAll(/^\d+: (.*)/gm)].map(([, line]) => line).join('\n');
  return stringsIn([others, failed ? '' : read]).flatMap((given) => secretsInFile(path.replaceAll('\\', '/'), given));
}

/** Left out: a comment must not turn the search off, and of an address only the password goes. */
const UNUSED_RULES = /-(filter-comments|basicauth|database-connection-string)$/;

async function lintSecrets(content: string): Promise<string[]> {
  const [{ lintSource }, { rules }, { secretLintProfiler }] = await Promise.all([
    import('@secretlint/core'),
    import('@secretlint/secretlint-rule-preset-recommend'),
    import('@secretlint/profiler'),
  ]);
  // It would keep a mark of every rule's every run for as long as the process lives.
  secretLintProfiler.setEnabled(false);
  const used = rules.map((rule) => ({ id: rule.meta.id, rule })).filter(({ id }) => !UNUSED_RULES.test(id));
  const { messages } = await lintSource({
    source: { content, filePath: 'chat.txt', contentType: 'text' },
    options: { config: { rules: used }, noPhysicFilePath: true },
  });
  // Some rules give the secret's length but the start of its name. Their data holds the secret itself.
  return messages.map(
    ({ range: [start, end], data }) =>
      stringsIn(data).find((text) => text.length === end - start) ?? content.slice(start, end),
  );
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return value !== null && typeof value === 'object' ? Object.values(value).flatMap(stringsIn) : [];
}
