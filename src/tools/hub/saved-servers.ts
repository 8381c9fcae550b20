import { type Launch, secretsOf } from '../../protocol/outside-servers.ts';
import { Problem } from '../../protocol/problem.ts';
import type { RecordTables, Secrets } from '../../protocol/storage.ts';
import { withSecrets } from './launch.ts';
import { Listed } from './server-list.ts';

const CONTEXT7 = {
  name: 'context7',
  launch: { transport: 'http', url: 'https://mcp.context7.com/mcp', headers: {} },
  enabled: false,
  about: 'Current documentation for libraries. The model’s questions are sent to context7.com.',
} satisfies Listed & { about: string };

type SavedServers = {
  list(): (Listed & { about?: string })[];
  /** A blank value keeps the one that is stored. */
  save(server: Listed): Promise<void>;
  remove(name: string): Promise<void>;
  /** The launch with its values filled in. */
  reveal(server: Listed): Promise<Launch>;
};

export function openSavedServers(records: RecordTables, secrets: Secrets): SavedServers {
  const table = records('outside-server', Listed);
  const keyOf = (server: string, name: string): string => `mcp/${encodeURIComponent(server)}/${name}`;
  const namesIn = (server: Listed | undefined): string[] => (server ? Object.keys(secretsOf(server.launch)) : []);
  return {
    list() {
      const saved = table.list();
      const all = saved.some((server) => server.name === CONTEXT7.name) ? saved : [...saved, CONTEXT7];
      const ready = ({ launch }: Listed): boolean => launch.transport === 'http' && launch.url === CONTEXT7.launch.url;
      return all.map((server) => (ready(server) ? { ...server, about: CONTEXT7.about } : server));
    },
    async save({ name, launch, enabled }) {
      const values = secretsOf(launch);
      for (const [key, value] of Object.entries(values)) {
        if (launch.transport === 'http' && !(/^[\w-]+$/.test(key) && /^[\t -~]*$/.test(value))) {
          throw new Problem(`The header ${key} holds a character that HTTP does not allow.`);
        }
      }
      for (const [key, value] of Object.entries(values)) if (value) await secrets.set(keyOf(name, key), value);
      const dropped = namesIn(table.get(name)).filter((key) => !Object.hasOwn(values, key));
      const blanks = Object.fromEntries(Object.keys(values).map((key) => [key, '']));
      table.put(name, { name, launch: withSecrets(launch, blanks), enabled });
      for (const key of dropped) await secrets.delete(keyOf(name, key));
    },
    async remove(name) {
      for (const key of namesIn(table.get(name))) await secrets.delete(keyOf(name, key));
      table.delete(name);
    },
    async reveal(server) {
      const values: Record<string, string> = {};
      for (const key of namesIn(server)) values[key] = (await secrets.get(keyOf(server.name, key))) ?? '';
      return withSecrets(server.launch, values);
    },
  };
}
