/** What each family of models needs from a request, chosen by the model's name. */
import type { CallStyle, Effort, ServerKind } from '../protocol/model.ts';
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
      thinking: { off: null, low: 'low', medium: 'medium', high: 'xhigh' },
      template: { preserve_thinking: true },
    },
  ],
  [/qwen[-_ ]?3[._]6(?!b)/i, { sampling: QWEN, template: { preserve_thinking: true } }],
  [/qwen[-_ ]?3[-_ ]?coder/i, { ...PLAIN, sampling: { temperature: 0.7, top_p: 0.8, top_k: 20 } }],
  [/qwen[-_ ]?3/i, { sampling: QWEN }],
  [/gpt[-_ ]?oss/i, { thinking: { off: 'low', low: 'low', medium: 'medium', high: 'high' } }],
  [/glm[-_ ]?(4\.[5-9]|[5-9])/i, { template: { clear_thinking: false } }],
  [/gemma[-_ ]?[23](?!\d)/i, { ...PLAIN, calls: 'constrained', strictTurns: true }],
  [/(mis|mix|minis|devs|magis|codes)tral/i, { ...PLAIN, strictTurns: true }],
  // Its template leaves past calls out of the history, and left free it answers a step without making a call.
  [/smollm3/i, { calls: 'constrained', narrow: true }],
  [/smollm2/i, { ...PLAIN, calls: 'constrained', narrow: true, sampling: { temperature: 0.2, top_p: 0.9 } }],
];

export function profileOf(name: string): Profile {
  return { ...UNKNOWN, ...FAMILIES.find(([pattern]) => pattern.test(name))?.[1] };
}

/** The request fields that put a profile and an effort into effect on one kind of server. */
export function requestOptions(profile: Profile, effort: Effort, server: ServerKind): JsonObject {
  const { sampling, thinking } = profile;
  const level = typeof thinking === 'object' ? thinking[effort] : undefined;
  const off = level === null || (thinking === 'switch' && effort === 'off');
  if (server === 'ollama') {
    // Ollama ignores template arguments, knows only the usual efforts, and makes an omitted temperature 1.
    const asked = off ? 'none' : level?.replace('xhigh', 'high');
    return { temperature: 0.7, top_p: 0.95, ...sampling, ...(asked && { reasoning_effort: asked }) };
  }
  const efforts = level ? { reasoning_effort: level } : {};
  const template = { ...profile.template, ...efforts, ...(off && { enable_thinking: false }) };
  return { ...sampling, ...efforts, ...(Object.keys(template).length > 0 && { chat_template_kwargs: template }) };
}
