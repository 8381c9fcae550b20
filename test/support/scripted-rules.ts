import type { WireMessage, WireRequest } from '../../src/protocol/model.ts';

export function countTokens(text: string) {
  return Math.ceil(Buffer.byteLength(text) / 4);
}

/** The prompt as a template would lay it out: the tools, then each message. */
export function promptParts(request: WireRequest) {
  return [request.tools ? JSON.stringify(request.tools) : '', ...request.messages.map(renderMessage)];
}

function renderMessage(message: WireMessage) {
  if (message.role !== 'assistant') {
    const { role, content } = message;
    return `<${role}>${Array.isArray(content) ? content.map((part) => (part.type === 'text' ? part.text : '<image>')).join('') : content}`;
  }
  const calls = (message.tool_calls ?? []).map((call) => `<${call.function.name}>${call.function.arguments}`);
  return `<assistant>${message.reasoning ?? ''}${message.content ?? ''}${calls.join('')}`;
}

/** The tokens of the leading parts that two prompts share. */
export function sharedTokens(parts: string[], earlier: string[]) {
  const differs = parts.findIndex((part, index) => part !== earlier[index]);
  return countTokens((differs < 0 ? parts : parts.slice(0, differs)).join(''));
}

/** Why a strict server would answer 400, in its words. */
export function objectionTo(request: WireRequest, promptTokens: number, window: number) {
  if (request.tools?.length === 0) return '`tools` must not be an empty array.';
  if (request.messages.slice(1).some((message) => message.role === 'system')) {
    return 'System message must be at the beginning.';
  }
  if (!request.messages.some((message) => message.role === 'user')) return 'No user query found in messages.';
  const output = request.max_tokens ?? 1;
  if (!Number.isInteger(output) || output < 1) return `max_tokens must be an integer of at least 1, got ${output}.`;
  if (promptTokens + output > window) {
    return `This model's maximum context length is ${window} tokens. However, you requested ${output} output tokens and your prompt contains at least ${promptTokens} input tokens.`;
  }
  return objectionToCalls(request.messages);
}

function objectionToCalls(messages: WireMessage[]) {
  const waiting = new Set<string>();
  for (const message of messages) {
    if (message.role === 'tool') {
      if (!waiting.delete(message.tool_call_id)) return `The tool result ${message.tool_call_id} answers no call.`;
      continue;
    }
    if (waiting.size > 0) break;
    for (const call of (message.role === 'assistant' && message.tool_calls) || []) {
      if (!call.id || waiting.has(call.id)) return `The tool call id "${call.id}" is missing or used twice.`;
      if (!isJsonObject(call.function.arguments)) return 'Failed to parse tool call arguments as JSON.';
      waiting.add(call.id);
    }
  }
  return waiting.size > 0 ? `The tool calls ${[...waiting].join(', ')} have no result.` : undefined;
}

function isJsonObject(text: string) {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}
