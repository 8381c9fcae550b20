import { apiRoots } from '../model/address.ts';
import type { Endpoint } from '../protocol/model.ts';
import { Problem } from '../protocol/problem.ts';
import type { Handlers } from '../protocol/request.ts';
import type { ManagedChoice, servingRequests } from '../protocol/serving.ts';
import { cautionOf } from '../protocol/serving-words.ts';
import { failureOf } from './backend.ts';
import { catalogue, hubIdOf, rowOf, sourceOf, titleOf } from './catalogue.ts';
import { openFigures } from './figures.ts';
import { fitOf, recommend } from './fit.ts';
import { checkAddress, checkKey, discoverServers, probeLoaded, probeServer } from './outside.ts';
import { deleteStored, storedFile, storedModels } from './stored.ts';
import type { Supervisor, SupervisorParts } from './supervisor.ts';

type Parts = SupervisorParts & {
  env: NodeJS.ProcessEnv;
  supervisor: Supervisor;
  endpoint(signal: AbortSignal): Promise<Endpoint>;
};

const logLines = 500;
const selfTestMs = 20 * 60_000;

/** What the Models screen and `junior model` can ask for. */
export function servingHandlers(parts: Parts): Handlers<typeof servingRequests> {
  const { home, env, records, supervisor, backendOf, hardware, changed } = parts;
  const readFigures = openFigures();

  function managed(): ManagedChoice | undefined {
    const { choice } = records.read();
    return choice && choice.kind !== 'server' ? choice : undefined;
  }

  async function endpointOf(typed: Pick<Endpoint, 'baseUrl' | 'apiKey' | 'model'>): Promise<Endpoint> {
    checkAddress(typed.baseUrl);
    const stored = (): Promise<string | undefined> =>
      records.keyOf({ kind: 'server', baseUrl: apiRoots(typed.baseUrl)[0] });
    return { ...typed, apiKey: (typed.apiKey ?? (await stored())) || undefined };
  }

  return {
    async 'models/status'() {
      await supervisor.refresh();
      const { choice, selfTest, preferences } = records.read();
      const outside = choice?.kind === 'server' && supervisor.now().state === 'stopped';
      return {
        choice,
        title: choice && titleOf(choice),
        now: outside ? { state: 'ready', baseUrl: choice.baseUrl } : supervisor.now(),
        selfTest,
        preferences,
        hasHubToken: Boolean(await records.hubToken().catch(() => undefined)),
      };
    },
    async 'models/offers'() {
      const machine = await hardware();
      const best = recommend(catalogue.rows, machine);
      const offers = catalogue.rows.map((row) => ({
        row,
        fit: fitOf(row, machine),
        recommended: row === best,
        downloaded: storedFile(home, hubIdOf(row)) !== undefined,
      }));
      return { hardware: machine, offers };
    },
    'models/discover': () => discoverServers(env.JUNIOR_DISCOVER_PORTS),
    'models/probe': async (typed) => probeServer(await endpointOf(typed)),
    async 'models/connect'({ apiKey, ...choice }) {
      const found = await probeLoaded(await endpointOf({ ...choice, apiKey }));
      if (apiKey !== undefined) await records.setKey(found.baseUrl, apiKey);
      const next = { kind: 'server', ...choice, baseUrl: found.baseUrl, model: found.model } as const;
      await supervisor.stop({ choice: next });
      changed();
      return found;
    },
    async 'models/outlook'({ choice }) {
      try {
        const machine = { hardware: await hardware(), hubToken: await records.hubToken() };
        const downloads = await (await backendOf(choice)).downloads(choice, machine);
        return { title: titleOf(choice), downloads, caution: cautionOf(choice, rowOf(choice.model, choice.kind)) };
      } catch (error) {
        return { failure: failureOf(error) };
      }
    },
    'models/start': ({ choice }) => void supervisor.start(choice, {}),
    'models/stop': () => supervisor.stop(),
    async 'models/forget'() {
      const { choice } = records.read();
      await supervisor.stop({ choice: null });
      if (choice?.kind === 'server') await records.setKey(choice.baseUrl, '');
      else if (choice) await (await backendOf(choice)).remove(choice);
    },
    async 'models/test'() {
      const signal = AbortSignal.timeout(selfTestMs);
      return parts.test((await parts.endpoint(signal)).baseUrl, signal);
    },
    async 'models/figures'() {
      const { choice } = records.read();
      const server = supervisor.running();
      const baseUrl = choice?.kind === 'server' ? choice.baseUrl : server?.baseUrl;
      if (!choice || !baseUrl) return {};
      const figures = await readFigures({ baseUrl, apiKey: await records.keyOf(choice) });
      return { ...figures, memoryBytes: await server?.memoryBytes() };
    },
    async 'models/logs'() {
      const choice = managed();
      return choice ? (await backendOf(choice)).logs(choice, logLines) : '';
    },
    'models/stored': () => storedModels(home),
    async 'models/delete'({ id }) {
      await supervisor.refresh();
      const choice = managed();
      if (choice && sourceOf(choice) === id && (supervisor.running() || supervisor.starting())) {
        throw new Problem('That model is in use. Stop it first.');
      }
      await deleteStored(home, id);
      changed();
    },
    'models/prefer'(preferences) {
      records.update({ preferences });
      changed();
    },
    async 'models/token'({ token }) {
      checkKey(token);
      await records.setHubToken(token);
      changed();
    },
  };
}
