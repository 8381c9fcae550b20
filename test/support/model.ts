import { onTestFinished } from 'vitest';
import { type Script, type ScriptedOptions, startScriptedServer } from './scripted-server.ts';

export * from './scripted-server.ts';

/** A scripted server that closes when the test ends. */
export async function scriptedModel(script: Script = [], options: ScriptedOptions = {}) {
  const server = await startScriptedServer(script, options);
  onTestFinished(server.close);
  return server;
}
