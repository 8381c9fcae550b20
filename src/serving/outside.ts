import type { Endpoint } from '../protocol/model.ts';
import { Problem } from '../protocol/problem.ts';
import type { FoundServer } from '../protocol/serving.ts';
import { contextWarning } from './fit.ts';

/** vLLM, llama.cpp before and since 1.0, Ollama and LM Studio. */
const usualPorts = '8000,8080,9931,11434,1234';

/** An address as people type it, as the base of the API: `gpu-box:8000` is `http://gpu-box:8000/v1`. */
export function baseUrlOf(typed: string): string {
  const url = URL.parse(typed.includes('://') ? typed : `http://${typed}`);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new Problem('That is not the address of a server. It looks like http://localhost:8000/v1.');
  }
  if (url.username || url.password) throw new Problem('Leave the password out of the address, and give it as the key.');
  return url.origin + (url.pathname.replace(/(\/chat\/completions|\/models)?\/*$/, '') || '/v1');
}

export function checkKey(key: string): void {
  if (/[^ -~]/.test(key)) throw new Problem('The key holds a character that no key has. Copy it again.');
}

export async function probeServer(endpoint: Endpoint, signal = AbortSignal.timeout(20_000)): Promise<FoundServer> {
  const { describeServer } = await import('../model/describe.ts');
  const { server, models, model, context } = await describeServer(endpoint, signal).catch((error: unknown) => {
    throw signal.aborted ? new Problem(`${endpoint.baseUrl} did not answer in time. Check the address.`) : error;
  });
  return { baseUrl: endpoint.baseUrl, server, models, model, context, warning: contextWarning(server, context) };
}

/** The model servers on this machine that answer without a key. */
export async function discoverServers(ports = usualPorts): Promise<FoundServer[]> {
  const asked = (ports.match(/\d+/g) ?? []).map((port) =>
    probeServer({ baseUrl: `http://127.0.0.1:${port}/v1` }, AbortSignal.timeout(5_000)),
  );
  return (await Promise.allSettled(asked)).flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []));
}

/** Whether a server is there and past loading. A refusal counts, since it is an answer to report. */
export async function answers({ baseUrl, apiKey }: Endpoint, signal: AbortSignal): Promise<boolean> {
  try {
    const response = await fetch(`${baseUrl}/models`, {
      headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {},
      signal: AbortSignal.any([signal, AbortSignal.timeout(10_000)]),
    });
    await response.body?.cancel();
    return response.status < 500;
  } catch {
    return false;
  }
}
