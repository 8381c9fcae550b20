/** What each family of models needs from a request, chosen by the model's name. */
import type { BudgetField, CallStyle, Effort, ServerKind } from '../protocol/model.ts';
import type { JsonObject } from '../protocol/tools.ts';

type Profile = {
  calls: CallStyle;
  narrow: boolean;
  replayReasoning: boolean;
  strictTurns: boolean;
  /** Empty leaves the server's defaults. */
  sampling: JsonObject;
  /** `switch`: thinking is on or off. Else the template's word for each effort; `null` turns thinking off. */
  thinking: 'none' | 'switch' | Record<Effort, string | null>;
  /** It is known to think between two tags, so vLLM can be asked to write the closing one. */
  tagged: boolean;
  /** Template arguments that every request carries. */
  template: JsonObject;
};

/** Reasoning is sent back because a template that has no use for it leaves it out. */
const UNKNOWN: Profile = {
  calls: 'native',
  narrow: false,
  replayReasoning: true,
  strictTurns: false,
  sampling: {},
  thinking: 'switch',
  tagged: false,
  template: {},
};

const QWEN = { temperature: 0.6, top_p: 0.95, top_k: 20 };
const PLAIN = { replayReasoning: false, thinking: 'none' } as const;

/** The first match wins. A size such as `qwen3-8b` is not a version. */
const FAMILIES: [RegExp, Partial<Profile>][] = [
  [
    /qwen[-_ ]?3[._]8(?!b)/i,
    {
      sampling: { ...QWEN, temperature: 1 },
      tagged: true,
      thinking: { off: null, low: 'low', medium: 'medium', high: 'xhigh' },
      template: { preserve_thinking: true },
    },
  ],
  [/qwen[-_ ]?3[._]6(?!b)/i, { sampling: QWEN, tagged: true, template: { preserve_thinking: true } }],
  [/qwen[-_ ]?3[-_ ]?(coder|[\w.-]*instruct)/i, { ...PLAIN, sampling: { temperature: 0.7, top_p: 0.8, top_k: 20 } }],
  [/qwen[-_ ]?3/i, { sampling: QWEN, tagged: true }],
  [/gpt[-_ ]?oss/i, { thinking: { off: 'low', low: 'low', medium: 'medium', high: 'high' } }],
  [/glm[-_ ]?(4\.[5-9]|[5-9])/i, { tagged: true, template: { clear_thinking: false } }],
  // Its template has thinking off until it is asked for.
  [/gemma[-_ ]?4(?!\d|b)/i, { tagged: true, template: { enable_thinking: true } }],
  [/gemma[-_ ]?[23](?!\d)/i, { ...PLAIN, calls: 'constrained', strictTurns: true }],
  [/(mis|mix|minis|devs|magis|codes)tral/i, { ...PLAIN, strictTurns: true }],
  // Its own template leaves past calls out of the history. It runs on processors, where thinking takes minutes.
  [
    /smollm3/i,
    {
      calls: 'constrained',
      narrow: true,
      sampling: { temperature: 0.6, top_p: 0.95 },
      thinking: { off: null, low: null, medium: null, high: 'high' },
      template: { enable_thinking: true },
    },
  ],
  [/smollm2/i, { ...PLAIN, calls: 'constrained', narrow: true, sampling: { temperature: 0.2, top_p: 0.9 } }],
];

export function profileOf(name: string): Profile {
  return { ...UNKNOWN, ...FAMILIES.find(([pattern]) => pattern.test(name))?.[1] };
}

function isOff({ thinking }: Profile, effort: Effort): boolean {
  return typeof thinking === 'object' ? thinking[effort] === null : thinking === 'switch' && effort === 'off';
}

/** The request fields that put a profile and an effort into effect on one kind of server. */
export function requestOptions(profile: Profile, effort: Effort, server: ServerKind): JsonObject {
  // Ollama makes an omitted temperature 1.
  const usual = server === 'ollama' && { temperature: 0.7, top_p: 0.95 };
  return { ...usual, ...profile.sampling, ...thinkingOptions(profile, effort, server) };
}

export function thinkingOptions(profile: Profile, effort: Effort, server: ServerKind): JsonObject {
  const level = typeof profile.thinking === 'object' ? profile.thinking[effort] : undefined;
  const off = isOff(profile, effort);
  if (server === 'ollama' || server === 'lm-studio') {
    // These ignore template arguments, and know only the usual efforts.
    const asked = off ? 'none' : level?.replace('xhigh', 'high');
    return asked ? { reasoning_effort: asked } : {};
  }
  const efforts = level ? { reasoning_effort: level } : {};
  const template = { ...profile.template, ...efforts, ...(off && { enable_thinking: false }) };
  return { ...efforts, ...(Object.keys(template).length > 0 && { chat_template_kwargs: template }) };
}

/** llama.cpp ignores its field where it cannot act on it. vLLM refuses the request, so it is asked only where it should know how. */
export function budgetField(profile: Profile, effort: Effort, server: ServerKind): BudgetField | undefined {
  if (profile.thinking === 'none' || isOff(profile, effort)) return undefined;
  if (server === 'llama.cpp') return 'reasoning_budget_tokens';
  return server === 'vllm' && profile.tagged ? 'thinking_token_budget' : undefined;
}

/** The request fields that hold a reply to one block of code, on the servers that can. */
export function codeOnlyOptions(server: ServerKind): JsonObject {
  if (server === 'vllm') return { structured_outputs: { regex: '```[a-z+#]*\\n([^`]|`[^`])+```' } };
  return server === 'llama.cpp' ? { grammar: 'root ::= "```" [a-z+#]* "\\n" ([^`] | "`" [^`])+ "```"' } : {};
}
