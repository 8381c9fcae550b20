/** Names spans in both Langfuse's terms and OpenTelemetry's GenAI conventions, since neither reads all of the other's. */

import type { Attributes } from '@opentelemetry/api';
import { contentText, type RawReply, type WireMessage } from '../protocol/model.ts';
import type { Span, Trace, WholeFrame } from '../protocol/traces.ts';

export type Described = { name: string; attributes: Attributes };

const OBSERVATIONS: Record<Span['kind'], string> = {
  model: 'generation',
  tool: 'tool',
  check: 'evaluator',
  hook: 'guardrail',
  approval: 'span',
};

/** Langfuse filters on these only if every span has them. */
export function sharedAttributes(chat: string, trace: Trace, content: boolean): Attributes {
  return {
    'langfuse.session.id': chat,
    'session.id': chat,
    'gen_ai.conversation.id': chat,
    'langfuse.trace.name': content ? trace.title.slice(0, 100) : 'task',
    'langfuse.trace.tags': ['junior'],
    'langfuse.trace.metadata.reworded_prompts': trace.overridden.join(','),
  };
}

export function describeTask({ title, totals }: Trace, content: boolean): Described {
  return {
    name: 'invoke_agent Junior',
    attributes: {
      'langfuse.observation.type': 'agent',
      'langfuse.observation.metadata.outcome': totals.outcome,
      ...(totals.result && { 'langfuse.observation.metadata.result': totals.result }),
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': 'Junior',
      ...(content && {
        'langfuse.observation.input': JSON.stringify(title),
        'langfuse.observation.output': JSON.stringify(totals.answer),
      }),
    },
  };
}

export function describeSpan(span: Span, frame: WholeFrame, content: boolean): Described {
  const common: Attributes = {
    'langfuse.observation.type': OBSERVATIONS[span.kind],
    'langfuse.observation.metadata.stage': span.stage,
    ...(span.failed && {
      'langfuse.observation.level': 'ERROR',
      ...(content && { 'langfuse.observation.status_message': frame.output.slice(0, 500) }),
      'error.type': span.kind === 'model' ? span.name : `${span.kind}_failed`,
    }),
    ...(content && {
      'langfuse.observation.input': JSON.stringify(frame.input),
      'langfuse.observation.output': JSON.stringify(frame.output),
    }),
  };
  if (span.model)
    return {
      name: `chat ${span.model.name}`,
      attributes: { ...common, ...generation(span, span.model, frame, content) },
    };
  if (span.kind !== 'tool') return { name: `${span.kind} ${span.name}`, attributes: common };
  const tool = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': span.name,
    'gen_ai.tool.type': 'function',
  };
  const said = content && { 'gen_ai.tool.call.arguments': frame.input, 'gen_ai.tool.call.result': frame.output };
  return { name: `execute_tool ${span.name}`, attributes: { ...common, ...tool, ...said } };
}

function generation(
  { start }: Span,
  { name, usage, firstTokenMs }: NonNullable<Span['model']>,
  { call }: WholeFrame,
  content: boolean,
): Attributes {
  const { messages = [], tools, response_format: _, stream_options: __, ...parameters } = call?.request ?? {};
  const cached = usage?.cached ?? 0;
  const answer = call?.raw && { role: 'assistant' as const, content: call.raw.content };
  const number = (key: string): number | undefined =>
    typeof call?.request[key] === 'number' ? call.request[key] : undefined;
  return {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'openai',
    'gen_ai.request.model': name,
    'gen_ai.request.max_tokens': number('max_tokens'),
    'gen_ai.request.temperature': number('temperature'),
    'gen_ai.request.top_p': number('top_p'),
    'gen_ai.response.finish_reasons': call?.raw && [call.raw.finish],
    'gen_ai.response.time_to_first_chunk': firstTokenMs && firstTokenMs / 1000,
    'gen_ai.usage.input_tokens': usage?.prompt,
    'gen_ai.usage.output_tokens': usage?.output,
    'gen_ai.usage.cache_read.input_tokens': usage?.cached,
    'langfuse.observation.model.name': name,
    'langfuse.observation.model.parameters': JSON.stringify(parameters),
    'langfuse.observation.usage_details':
      usage && JSON.stringify({ input: usage.prompt - cached, input_cached_tokens: cached, output: usage.output }),
    'langfuse.observation.completion_start_time':
      firstTokenMs === undefined ? undefined : new Date(start + firstTokenMs).toISOString(),
    ...(content && {
      'langfuse.observation.input': JSON.stringify({ messages, tools }),
      'langfuse.observation.output': JSON.stringify({ ...answer, tool_calls: call?.raw?.calls }),
      'gen_ai.input.messages': JSON.stringify(messages.map((message) => inParts(message))),
      'gen_ai.output.messages': answer && JSON.stringify([inParts(answer, call?.raw?.calls)]),
    }),
  };
}

function inParts(message: WireMessage, made: RawReply['calls'] = []): object {
  const { role } = message;
  const content = contentText(message);
  if (role === 'tool')
    return { role, parts: [{ type: 'tool_call_response', id: message.tool_call_id, response: content }] };
  const sent =
    role === 'assistant' ? (message.tool_calls ?? []).map(({ id, function: call }) => ({ id, ...call })) : [];
  const calls = [...sent, ...made].map((call) => ({ type: 'tool_call', ...call }));
  return { role, parts: [...(content ? [{ type: 'text', content }] : []), ...calls] };
}
