import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { Choice, Preferences, SelfTest } from '../protocol/serving.ts';
import type { RecordTables, Secrets } from '../protocol/storage.ts';

const Stored = z.object({
  choice: Choice.nullable().default(null),
  /** The last self-test of that choice. */
  selfTest: SelfTest.nullable().default(null),
  preferences: Preferences.prefault({}),
  /** The process that stops the server when it quits; null when the server is meant to stay. */
  owner: z.number().nullable().default(null),
  /** The user stopped the server, so its absence is no crash. */
  stopped: z.boolean().default(false),
});
type Stored = z.infer<typeof Stored>;

/** What every process on one data folder shares about its model. */
export type Records = {
  read(): Stored;
  update(change: Partial<Stored>): void;
  /** The key to send to the choice's server. */
  keyOf(choice: Choice): Promise<string | undefined>;
  setKey(baseUrl: string, key: string): Promise<void>;
  /** The key of the servers that Junior starts, made on first use. */
  ownKey(): Promise<string>;
  hubToken(): Promise<string | undefined>;
  setHubToken(token: string): Promise<void>;
};

/** The name under which the key to a server of the user's own is kept. */
export function keyNameFor(baseUrl: string): string {
  return `model-key ${baseUrl}`;
}

export function openRecords(records: RecordTables, secrets: Secrets, env: NodeJS.ProcessEnv): Records {
  const table = records('serving', Stored);
  const read = (): Stored => table.get('current') ?? Stored.parse({});
  const keep = (name: string, value: string): Promise<void> =>
    value ? secrets.set(name, value) : secrets.delete(name);

  async function ownKey(): Promise<string> {
    const known = await secrets.get('model-key');
    if (known) return known;
    const key = randomBytes(24).toString('hex');
    await secrets.set('model-key', key);
    return key;
  }

  return {
    read,
    update: (change) => table.put('current', { ...read(), ...change }),
    keyOf: (choice) => (choice.kind === 'server' ? secrets.get(keyNameFor(choice.baseUrl)) : ownKey()),
    setKey: (baseUrl, key) => keep(keyNameFor(baseUrl), key),
    ownKey,
    hubToken: async () => (await secrets.get('hub-token')) ?? (env.HF_TOKEN || undefined),
    setHubToken: (token) => keep('hub-token', token),
  };
}
