/** Where one round is played: a fresh folder, and an engine that shares only the log with the user's own. */
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { openFeatures } from '../app/app.ts';
import { openCode } from '../code/code.ts';
import { type Engine, openEngine } from '../engine/engine.ts';
import type { Services } from '../engine/services.ts';
import type { Launch } from '../protocol/outside-servers.ts';
import { Problem } from '../protocol/problem.ts';
import type { RecordTable } from '../protocol/storage.ts';
import { temporaryFolder } from '../system/files.ts';
import { exportedVariables } from '../system/processes/login-path.ts';
import { findProgram } from '../system/processes/program.ts';
import { type OutsideServers, openOutsideServers } from '../tools/hub/outside.ts';
import { defineTool, type Tool } from '../tools/server.ts';
import type { Case, Stub } from './case.ts';
import { layFiles, startRepository } from './folder.ts';
import { argumentsMatch } from './matcher.ts';

export type Stage = {
  engine: Engine;
  /** The agent's folder. */
  root: string;

  /** The user's data folder, which commands must not read. */
  dataFolder: string;
  close(): Promise<void>;
};

export async function openStage(
  given: Case,
  { store, ...services }: Pick<Services, 'store' | 'models' | 'settings' | 'publish'>,
  signal: AbortSignal,
): Promise<Stage> {
  const missing = given.needs?.filter((name) => !findProgram(name, exportedVariables().PATH)) ?? [];
  if (missing.length > 0) throw new Problem(`The case needs what is not on the PATH: ${missing.join(', ')}.`);
  const { path: scratch, remove } = temporaryFolder('eval');
  const root = join(scratch, 'project');
  const home = join(scratch, 'home');
  const inFolder = (argument: string): string => argument.replace(/\$\{workspaceFolder\}/g, () => root);
  const outside = openCaseServers();
  const code = openCode(store.home, services.settings);
  const engine = openEngine(
    {
      ...services,
      code,
      // An empty home has none of the user's guides, skills or hooks.
      store: { ...store, home, memory: memoryTable() },
      userHome: home,
      dataFolder: store.home,
      outside,
      extraTools: given.tools.map(stubTool),
      unattended: true,
    },
    openFeatures(),
  );
  async function close(): Promise<void> {
    await engine.close();
    await Promise.all([outside.close(), code.close()]);
    await remove();
  }

  try {
    for (const folder of [root, home]) mkdirSync(folder);
    layFiles(root, given.files);
    if (given.git) await startRepository(root);
    // As in a project that was opened before, so that every round gets the same map.
    await code.symbols.build(root);
    for (const [name, server] of Object.entries(given.servers)) {
      const launch: Launch =
        'url' in server
          ? { transport: 'http', ...server }
          : { transport: 'stdio', ...server, args: server.args.map(inFolder), cwd: dirname(given.file) };
      await outside.save(name, launch);
    }
    const failures = await outside.start(null, signal);
    if (failures.length > 0) throw new Problem(failures.join('\n'));
  } catch (error) {
    await close();
    throw error;
  }
  return { engine, root, dataFolder: store.home, close };
}

function openCaseServers(): OutsideServers {
  const secrets = new Map<string, string>();
  return openOutsideServers({
    records: memoryTable,
    secrets: {
      get: async (name) => secrets.get(name),
      set: async (name, value) => void secrets.set(name, value),
      delete: async (name) => void secrets.delete(name),
      values: async () => [...secrets.values()],
    },
    changed() {},
  });
}

/** A table that lasts as long as the round. */
function memoryTable<Value>(): RecordTable<Value> {
  const values = new Map<string, Value>();
  return {
    get: (key) => values.get(key),
    put: (key, value) => void values.set(key, value),
    delete: (key) => void values.delete(key),
    list: () => [...values.values()],
  };
}

/** To the engine, a stub is an outside server's tool: the same policy, time limit and output cap apply. */
function stubTool({ name, description, parameters, readOnly, results }: Stub): Tool {
  const left = results.map((result) => ({ ...result, times: result.times ?? Infinity }));
  return defineTool({
    name,
    description,
    readOnly,
    args: z.fromJSONSchema(parameters) as z.ZodObject,
    prepare: (args) => ({
      intent: { kind: 'outside', server: 'stubs', readOnly },
      async apply({ signal }) {
        const next = left.find(({ when, times }) => times > 0 && argumentsMatch(when, args));
        if (!next) return { text: `${name} has no result for these arguments.`, failed: true };
        next.times--;
        await sleep(next.delaySeconds * 1000, undefined, { signal });
        if (next.error) return { text: next.error, failed: true };
        return { text: typeof next.result === 'string' ? next.result : JSON.stringify(next.result) };
      },
    }),
  });
}
