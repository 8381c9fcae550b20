import { randomUUID } from 'node:crypto';
import { streamReply } from '../model/client.ts';
import { describeServer } from '../model/describe.ts';
import { ModelFailure } from '../model/failure.ts';
import { setUpModel } from '../model/setup.ts';
import type { Endpoint, ModelSetup, RawReply, WireRequest } from '../protocol/model.ts';
import type { SelfTest } from '../protocol/serving.ts';
import { countOf } from '../protocol/sizes.ts';
import { fieldsOf, tryJson } from '../protocol/tools.ts';
import { contextWarning } from './fit.ts';

type Check = SelfTest['checks'][number];
type Finding = Omit<Check, 'name'>;
type Ask = (prompt: string, extra?: Partial<WireRequest>) => Promise<RawReply>;

const limits = { prefillSeconds: 600, idleSeconds: 120, thinkingTokens: 4_096 };
/** Room for a model that thinks even when told not to. */
const answerTokens = 1_024;
/** Hybrid models cache in blocks of up to about 2,100 tokens, so only a long prompt shows their cache. */
const longPromptLines = 400;
const shortPromptLines = 12;

const cityArguments = {
  type: 'object',
  properties: { city: { type: 'string' } },
  required: ['city'],
  additionalProperties: false,
};
const tools: WireRequest['tools'] = [
  {
    type: 'function',
    function: { name: 'get_weather', description: 'Gives the weather in a city.', parameters: cityArguments },
  },
];

const parserFlags: Record<ModelSetup['server'], string> = {
  vllm: 'Start vLLM with --enable-auto-tool-choice and the --tool-call-parser for this model.',
  'llama.cpp': 'Start llama-server with --jinja, and a --chat-template-file that has tools if the model’s has none.',
  ollama: 'Choose a model that Ollama lists with tools.',
  'lm-studio': 'Choose a model that is trained for tool use.',
  other: 'Turn on the server’s tool-call parser.',
};

/** Finds out what a model can do on its server. Throws only when the server cannot be reached at all. */
export async function selfTest(endpoint: Endpoint, signal: AbortSignal): Promise<SelfTest> {
  const setup = await setUpModel(endpoint, 'off', signal);
  const ask: Ask = (content, extra) => {
    const request: WireRequest = {
      ...setup.options,
      model: setup.name,
      messages: [{ role: 'user', content }],
      max_tokens: Math.min(answerTokens, Math.floor(setup.context / 2)),
      stream: true,
      stream_options: { include_usage: true },
      ...extra,
    };
    return streamReply(endpoint, request, { signal, limits });
  };
  const checks: Check[] = [];
  async function check(name: Check['name'], find: () => Promise<Finding>): Promise<boolean> {
    const finding = await find().catch((error: unknown): Finding => {
      if (!(error instanceof ModelFailure)) throw error;
      return failed(
        error.failure.kind === 'no-tools' ? `The server refuses tools. ${parserFlags[setup.server]}` : error.message,
      );
    });
    checks.push({ name, ...finding });
    return finding.outcome === 'passed';
  }

  const speed: Pick<SelfTest, 'reads' | 'writes'> = {};
  const found = { model: setup.name, context: setup.context, checks };
  const streams = await check('stream', async () => {
    const { content, reasoning, usage, timing } = await ask('Count from one to twenty in words.', { max_tokens: 32 });
    speed.writes = rate((usage?.output ?? 0) - 1, timing.totalMs - timing.firstTokenMs);
    return content || reasoning ? passed('Replies arrive as a stream.') : failed('The reply was empty.');
  });
  if (!streams) return { ...found, calls: null };
  const native = await check('tools', () => checkTools(ask, setup));
  const constrained = await check('schema', () => checkSchema(ask));
  await check('cache', async () => {
    const short = await readTwice(ask, shortPromptLines);
    const worthLonger = short.cached === 0 && (short.reads ?? 0) > 200 && setup.context >= 8_192;
    const { cached, prompt, reads } = worthLonger ? await readTwice(ask, longPromptLines) : short;
    speed.reads = reads;
    return cacheFinding(cached, prompt, setup);
  });
  await check('context', async () => {
    if (!endpoint.context && !(await describeServer(endpoint, signal)).context) {
      return { outcome: 'unknown', note: `The server does not tell. Junior assumes ${countOf(setup.context)} tokens.` };
    }
    const warning = contextWarning(setup.server, setup.context);
    if (!warning) return passed(`${countOf(setup.context)} tokens.`);
    return { outcome: 'warning', note: warning };
  });
  // A very small model can make the test's one call, but gets through a task only under the narrowed schema.
  const isNative = native && !(setup.narrow && constrained);
  return { ...found, ...speed, calls: isNative ? 'native' : constrained ? 'constrained' : null };
}

const passed = (note: string): Finding => ({ outcome: 'passed', note });
const failed = (note: string): Finding => ({ outcome: 'failed', note });

function rate(tokens: number, ms: number): number | undefined {
  return tokens > 0 && ms > 0 ? (tokens / ms) * 1_000 : undefined;
}

function namesCity(json: string): boolean {
  return typeof fieldsOf(tryJson(json)).city === 'string';
}

async function checkTools(ask: Ask, { server }: ModelSetup): Promise<Finding> {
  const question = 'What is the weather in Paris? Use the tool.';
  // A template with no tools drops them in silence. Then the prompt is no longer with them than without.
  const [offered, plain] = [await ask(question, { tools, max_tokens: 1 }), await ask(question, { max_tokens: 1 })];
  if (offered.usage && offered.usage.prompt === plain.usage?.prompt) {
    return failed('The model’s chat template drops tools, so the model never sees them.');
  }
  let reply: RawReply | undefined;
  // Sampling may miss once.
  for (let tries = 0; tries < 2; tries++) {
    reply = await ask(question, { tools });
    if (reply.calls.some((call) => call.name === 'get_weather' && namesCity(call.arguments))) {
      return passed('The server’s parser returned a call.');
    }
  }
  if (reply?.content.includes('get_weather')) return failed(`The call came back as text. ${parserFlags[server]}`);
  return failed('The model was offered a tool and did not call it.');
}

async function checkSchema(ask: Ask): Promise<Finding> {
  // The prompt does not mention JSON, so that only a server that enforces the schema passes.
  const { content } = await ask('Name the capital of France.', {
    response_format: { type: 'json_schema', json_schema: { name: 'capital', schema: cityArguments } },
  });
  return namesCity(content) ? passed('Replies follow a JSON schema.') : failed('The server ignored the JSON schema.');
}

async function readTwice(ask: Ask, lines: number): Promise<{ prompt: number; cached?: number; reads?: number }> {
  // A new opening each time, so that the first reading is never a cached one.
  const text = [
    randomUUID(),
    ...Array.from({ length: lines }, (_, line) => `Line ${line} of a text to be read twice.`),
  ].join('\n');
  const first = await ask(text, { max_tokens: 1 });
  const { usage } = await ask(text, { max_tokens: 1 });
  const read = (first.usage?.prompt ?? 0) - (first.usage?.cached ?? 0);
  return { prompt: usage?.prompt ?? 0, cached: usage?.cached, reads: rate(read, first.timing.firstTokenMs) };
}

function cacheFinding(cached: number | undefined, prompt: number, { server }: ModelSetup): Finding {
  const flag = (name: string): string => (server === 'vllm' ? ` Start vLLM with ${name}.` : '');
  if (cached === undefined) {
    return {
      outcome: 'unknown',
      note: `The server does not count cached tokens.${flag('--enable-prompt-tokens-details')}`,
    };
  }
  if (cached > 0) return passed(`${countOf(cached)} of ${countOf(prompt)} tokens were cached on a second reading.`);
  return { outcome: 'warning', note: `A repeated prompt was read again in full.${flag('--enable-prefix-caching')}` };
}
