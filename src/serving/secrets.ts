import { mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { z } from 'zod';
import { codeOf, messageOf, Problem } from '../protocol/problem.ts';
import type { Secrets } from '../protocol/storage.ts';
import { onDeath } from '../system/processes/watchdog.ts';

export type Keychain = (account: string) => Promise<{
  getPassword(): Promise<string | null | undefined>;
  setPassword(value: string): Promise<void>;
  deletePassword(): Promise<unknown>;
}>;

/** A value, or null for one that lies in the keychain. So a name that was never set costs no keychain prompt. */
const Listed = z.record(z.string(), z.string().nullable());

/** Keeps secrets in the system's keychain, or where that fails in a file that only the user can read. */
export function openSecrets(home: string, keychain: Keychain | null = keychainFor(home)): Secrets {
  const file = join(home, 'secrets.json');
  const account = (name: string): string => `${name} (${home})`;

  function read(): Map<string, string | null> {
    try {
      return new Map(Object.entries(Listed.parse(JSON.parse(readFileSync(file, 'utf8').trim()))));
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return new Map();
      // The parser's message would quote the file.
      throw new Problem(`${file} cannot be read. Repair it, or delete it and enter your keys again.`, codeOf(error));
    }
  }

  function write(listed: Map<string, string | null>): void {
    const draft = `${file}.${process.pid}`;
    mkdirSync(home, { recursive: true });
    const forget = onDeath(['rm', '-f', draft]);
    writeFileSync(draft, JSON.stringify(Object.fromEntries(listed)), { mode: 0o600 });
    renameSync(draft, file);
    forget();
  }

  const secrets: Secrets = {
    async get(name) {
      const value = read().get(name);
      if (value !== null) return value;
      try {
        return (await (await keychain?.(account(name)))?.getPassword()) ?? undefined;
      } catch (error) {
        throw new Problem('The system keychain did not open. Unlock it, or enter the key again.', messageOf(error));
      }
    },
    async set(name, value) {
      const inKeychain = await keychain?.(account(name))
        .then((entry) => entry.setPassword(value))
        .then(
          () => true,
          () => false,
        );
      write(read().set(name, inKeychain ? null : value));
    },
    async delete(name) {
      if (read().get(name) === null) await (await keychain?.(account(name)))?.deletePassword();
      const listed = read();
      if (listed.delete(name)) write(listed);
    },
    values: async () => (await Promise.all([...read().keys()].map(secrets.get))).flatMap((value) => value ?? []),
  };
  return secrets;
}

/** A temporary data folder keeps its own secrets, so that none is left in the keychain when the folder goes. */
function keychainFor(home: string): Keychain | null {
  if ([tmpdir(), realpathSync.native(tmpdir())].some((folder) => home.startsWith(folder + sep))) return null;
  return async (account) => {
    const { AsyncEntry } = await import('@napi-rs/keyring');
    // Linux's other store, the kernel's, forgets at logout.
    return new AsyncEntry('Junior', account, { linux: { store: 'secret-service' } });
  };
}
