import { rm } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Problem } from '../../protocol/problem.ts';
import type { Fix, LlamaChoice } from '../../protocol/serving.ts';
import { resourcePath } from '../../system/installation.ts';
import { again, type Backend, healthAt, type Launch, type Running, StartFailure } from '../backend.ts';
import { catalogue, rowOf, servedName, sourceOf } from '../catalogue.ts';
import { hubOf, parseHubId, USUAL_HUB } from '../hub.ts';
import { isDenial } from '../internet.ts';
import { startFast } from '../speed.ts';
import { storedFile } from '../stored.ts';
import { otherGpusOf } from './devices.ts';
import {
  diagnose,
  type Ending,
  endServer,
  lastServer,
  livesOn,
  processOf,
  readLog,
  type Server,
  type Start,
  spawnServer,
} from './process.ts';
import { findLlamaServer, installProgram, isOwnProgram, programSources, slownessOf } from './program.ts';
import { contextFor, settingsFor, withProjector } from './speed.ts';
import { modelIn, obtainWeights, projectorOf, type Wanted, weightDownloads } from './weights.ts';

const diagnosedLines = 40;
const OWN_PROJECTOR = /^(-mmu?|--(no-)?mmproj(-url)?)(=|$)/;
const TOKEN: Fix = { label: 'Add a hub token', action: 'token' };

/** Runs llama.cpp's server as a child process. */
export function openLlama(home: string, env: NodeJS.ProcessEnv, programSetting: string): Backend<LlamaChoice> {
  const folder = join(home, 'llama');
  const search = { folder, env, setting: programSetting };
  const wanted = (choice: LlamaChoice, token?: string): Wanted => ({
    home,
    hub: hubOf(env, token),
    id: sourceOf(choice),
    fallback: rowOf(choice.model, 'llama.cpp')?.fallback,
  });

  function running(server: Server, endingOf = (): Ending => null, untie = (): void => {}): Running {
    return {
      baseUrl: `http://127.0.0.1:${server.port}/v1`,
      ended: async () =>
        (await livesOn(server)) ? undefined : diagnose(server, readLog(folder, diagnosedLines), endingOf()),
      memoryBytes: async () => (await processOf(server))?.memoryBytes,
      release: async () => untie(),
    };
  }

  async function stop(): Promise<void> {
    const server = lastServer(folder);
    if (server) await endServer(server);
  }

  async function start(choice: LlamaChoice, launch: Launch): ReturnType<Backend<LlamaChoice>['start']> {
    checkFlags(choice);
    await stop();
    const present = launch.update ? undefined : findLlamaServer(search);
    const program = present ?? (await installProgram(search, launch));
    const file = await obtainWeights(wanted(choice, launch.hubToken), launch).catch(withWayOut(choice, launch.signal));
    launch.onProgress({ phase: 'loading', label: 'Loading the model' });
    const read = await modelIn(file);
    const hardware = present ? launch.hardware : { ...launch.hardware, otherGpus: await otherGpusOf(program, env) };
    const demand = rowOf(choice.model, 'llama.cpp') ?? read.demand;
    const projector = choice.flags.some((flag) => OWN_PROJECTOR.test(flag)) ? undefined : projectorOf(file);
    const seeing = projector && withProjector(demand, projector.gb, hardware, choice.context);
    const model = { ...read, demand: seeing ?? demand };
    const sight = seeing ? ['--mmproj', projector.file] : [];
    const server = await startFast(settingsFor(model, hardware, choice), launch, ({ picks, flags }) => {
      const context = choice.context ?? contextFor(model.demand, hardware, picks);
      const args = [...argumentsFor(choice, file, context, hardware.memoryBytes), ...sight, ...flags, ...choice.flags];
      return serve({ program, args, choice, context }, launch);
    });
    const note = [server.speed.note, slownessOf(search, program)].filter(Boolean).join(' ') || undefined;
    return { ...server, speed: { ...server.speed, note } };
  }

  async function serve(
    start: Pick<Start, 'program' | 'args' | 'choice' | 'context'>,
    launch: Launch,
  ): Promise<Running> {
    const { server, child, untie } = await spawnServer(folder, {
      ...start,
      // Not a flag, which every user of the machine could read.
      env: { ...env, LLAMA_API_KEY: launch.key },
      keep: launch.keep,
    });
    const endingOf = (): Ending => child.signalCode ?? child.exitCode;
    try {
      while (!(await isHealthy(server))) {
        if (endingOf() !== null) {
          const { cause, fixes, detail } = diagnose(
            server,
            readLog(folder, diagnosedLines),
            endingOf(),
            isOwnProgram(search, start.program) && !launch.update,
          );
          throw new StartFailure(cause, fixes, detail);
        }
        await sleep(100);
        launch.signal.throwIfAborted();
      }
    } catch (error) {
      await endServer(server);
      throw error;
    }
    return running(server, endingOf, untie);
  }

  return {
    start,
    stop,
    isOnDisk: (choice) =>
      (isAbsolute(sourceOf(choice)) || storedFile(home, sourceOf(choice)) !== undefined) &&
      (programSetting !== '' || findLlamaServer(search) !== undefined),
    async downloads(choice, { hardware, hubToken, signal, update }) {
      checkFlags(choice);
      const weights = await weightDownloads(wanted(choice, hubToken), signal).catch(withWayOut(choice, signal));
      const sources = findLlamaServer(search) && !update ? [] : await programSources(search, { hardware, signal });
      return [...sources.slice(0, 1).map((source) => source.download), ...weights];
    },
    async adopt(choice) {
      const server = lastServer(folder);
      if (!server || !isDeepStrictEqual(server.choice, choice)) return undefined;
      if (!(await processOf(server)) || !(await isHealthy(server))) return undefined;
      return running(server);
    },
    async remove() {
      await stop();
      await rm(join(folder, 'server.log'), { force: true });
    },
    logs: async (_, lines) => readLog(folder, lines),
  };
}

function argumentsFor(choice: LlamaChoice, file: string, context: number, memoryBytes: number): string[] {
  const cacheMebibytes = Math.min(8_192, Math.round(memoryBytes / 2 ** 20 / 8));
  const template = rowOf(choice.model, 'llama.cpp')?.template;
  return [
    ['--model', file],
    ['--alias', servedName(choice)],
    ['--ctx-size', String(context)],
    // The prompts of chats that are not being answered wait here.
    ['--cache-ram', String(cacheMebibytes)],
    ['--jinja', '--metrics'],
    template ? ['--chat-template-file', resourcePath(template)] : [],
  ].flat();
}

function checkFlags(choice: LlamaChoice): void {
  const taken = (flag: string): boolean => /^--(host|port|api[-_]key([-_]file)?|api[-_]prefix)(=|$)/.test(flag);
  if (!choice.flags.some(taken)) return;
  throw new StartFailure('Junior sets the address and the key itself. Leave out --host, --port and --api-key.', [
    again({ ...choice, flags: [] }, 'Start without the extra flags'),
  ]);
}

async function isHealthy({ port }: Server): Promise<boolean> {
  return (await healthAt(port)) === 200;
}

/** Weights that cannot be had are no dead end: the starter model is offered in their place. */
function withWayOut(choice: LlamaChoice, signal?: AbortSignal): (error: unknown) => never {
  return (error) => {
    if (signal?.aborted || !(error instanceof Problem)) throw error;
    const starters = catalogue.rows.filter((row) => row.starter && row !== rowOf(choice.model));
    const instead = starters.map((row) =>
      again({ kind: 'llama.cpp', model: row.name, flags: [] }, 'Use the starter model'),
    );
    if (isDenial(error) && error.headers['x-error-code'] === 'GatedRepo') {
      const url = `${USUAL_HUB}/${parseHubId(sourceOf(choice))?.repo}`;
      const fixes: Fix[] = [{ label: 'Open the model’s page', action: 'link', url }, TOKEN, ...instead];
      const cause = 'This model is gated. Accept its terms on Hugging Face, and give Junior a token of that account.';
      throw new StartFailure(cause, fixes, error.detail);
    }
    if (isDenial(error)) {
      const cause = `The hub refused ${sourceOf(choice)} (status ${error.status}). The name may be wrong, or the model may need a token.`;
      throw new StartFailure(cause, [...instead, TOKEN], error.detail);
    }
    throw new StartFailure(error.message, [again(choice, 'Try again'), ...instead], error.detail);
  };
}
