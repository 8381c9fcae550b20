/** Release 1's way from a conversation to a request, frozen. */
import type { WireMessage, WireRequest } from '../../protocol/model.ts';
import type { Call, JsonObject, ToolSpec } from '../../protocol/tools.ts';
import { type Conversation, fill, isWorking, type Message, type Offer, roomForReply } from './conversation.ts';

export function render(state: Conversation, offer: Offer | undefined): WireRequest {
  if (!isWorking(state)) throw new Error('it is a request outside any task');
  const { model, setup, task } = state;
  const { tools } = setup;
  const constrained = tools.length > 0 && model.calls === 'constrained';
  const forced = task.planForced ? tools.find(({ name }) => name === 'plan')?.parameters : undefined;
  const schema = forced ?? (constrained ? replySchema(tools, offer) : undefined);

  const messages: WireMessage[] = [];
  for (const [at, message] of state.messages.entries()) {
    const last = messages.at(-1);
    const next: WireMessage =
      constrained && message.role === 'tool'
        ? { role: 'user', content: fill(setup, 'result', { tool: message.call.name, text: message.text }) }
        : wireMessage(message, constrained);
    if (constrained && last && message.role === 'tool' && state.messages[at - 1]?.role === 'tool') {
      last.content += `\n\n${next.content}`;
    } else if (next.role === 'user' && (last?.role === 'user' || (last?.role === 'tool' && model.strictTurns))) {
      const text = fill(setup, 'acknowledge');
      messages.push({ role: 'assistant', content: constrained ? spellReply(text, []) : text }, next);
    } else messages.push(next);
  }

  const system = constrained ? `${setup.system}\n\n${setup.prompts.constrained}` : setup.system;
  return {
    ...model.options,
    model: model.name,
    messages: [{ role: 'system', content: system }, ...messages],
    ...(!constrained &&
      tools.length > 0 && {
        tools: tools.map(({ name, description, parameters }) => ({
          type: 'function',
          function: { name, description, parameters },
        })),
        ...(schema && { tool_choice: 'none' }),
      }),
    ...(schema && { response_format: { type: 'json_schema', json_schema: { name: 'reply', schema } } }),
    max_tokens: roomForReply(state),
    stream: true,
    stream_options: { include_usage: true },
  };
}

function wireMessage(message: Message, constrained: boolean): WireMessage {
  if (message.role === 'user') return { role: 'user', content: message.text };
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.call.id, content: message.text };
  const { text, reasoning, calls } = message;
  const thought = reasoning ? { reasoning, reasoning_content: reasoning } : {};
  if (constrained) return { role: 'assistant', content: spellReply(text, calls), ...thought };
  const toolCalls = calls.map(({ id, name, args }) => ({
    id,
    type: 'function' as const,
    function: { name, arguments: JSON.stringify(args) },
  }));
  return { role: 'assistant', content: text, ...thought, ...(calls.length > 0 && { tool_calls: toolCalls }) };
}

function spellReply(text: string, calls: Call[]): string {
  if (calls.length === 0) return JSON.stringify({ message: text });
  return calls.map(({ name, args }) => JSON.stringify({ name, arguments: args })).join('\n');
}

const RELATIVE_PATH = { type: 'string', pattern: '^[^/~ "\\\\\\x00-\\x1f][^:"\\\\\\x00-\\x1f]*$' };

function closedObject(properties: JsonObject, required = Object.keys(properties)): JsonObject {
  return { type: 'object', properties, required, additionalProperties: false };
}

function replySchema(tools: ToolSpec[], offer: Offer | undefined): JsonObject {
  const calls = tools
    .filter(({ name }) => offer?.tools.includes(name) ?? true)
    .map((tool) =>
      tool.name === 'read_file' && offer && !offer.paging
        ? { ...tool, parameters: { ...tool.parameters, properties: { path: { type: 'string' } } } }
        : tool,
    )
    .map((tool) =>
      closedObject({ name: { const: tool.name }, arguments: portable({ type: 'object', ...tool.parameters }, tool) }),
    );
  const mayAnswer = (offer?.message ?? true) || calls.length === 0;
  return { anyOf: mayAnswer ? [...calls, closedObject({ message: { type: 'string' } })] : calls };
}

function portable(schema: unknown, tool: ToolSpec, depth = 0, isPath = false): JsonObject {
  const alternatives = shapesOf(schema, tool.parameters).map(({ type, choices, items, properties, required }) => {
    if (choices) return { enum: choices };
    if (type === 'string' && isPath) return RELATIVE_PATH;
    if (type === undefined || depth > 4) return type ? { type } : {};
    if (type === 'array') return items ? { type, items: portable(items, tool, depth + 1, isPath) } : { type };
    const names = Object.keys(properties);
    if (type !== 'object' || (names.length === 0 && depth > 0)) return { type };
    const fields = names.map((name) => {
      const ownPath = !tool.server && ['path', 'to', 'paths'].includes(name);
      return [name, portable(properties[name], tool, depth + 1, ownPath)];
    });
    return closedObject(
      Object.fromEntries(fields),
      names.filter((name) => required.includes(name)),
    );
  });
  return alternatives.length > 1 ? { anyOf: alternatives } : { ...alternatives[0] };
}

type Shape = { type?: string; choices?: unknown[]; items?: unknown; properties: JsonObject; required: string[] };

function asObject(value: unknown): JsonObject {
  return typeof value === 'object' && value !== null ? (value as JsonObject) : {};
}

function shapesOf(schema: unknown, root: JsonObject, hops = 0): Shape[] {
  const node = hops > 6 ? {} : asObject(schema);
  if (typeof node.$ref === 'string') {
    const target = node.$ref
      .split('/')
      .slice(1)
      .reduce<unknown>((parent, key) => asObject(parent)[key], root);
    return shapesOf(target, root, hops + 1);
  }
  const branches = node.anyOf ?? node.oneOf ?? (Array.isArray(node.allOf) && node.allOf.length === 1 && node.allOf);
  if (Array.isArray(branches) && branches.length > 0 && !node.properties)
    return branches.flatMap((branch) => shapesOf(branch, root, hops + 1));
  const listed = 'const' in node ? [node.const] : node.enum;
  const choices = Array.isArray(listed) && listed.length > 0 ? listed : undefined;
  const typeOf = (value: unknown): string => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
  const implied = choices ? [...new Set(choices.map(typeOf))] : node.properties && 'object';
  const types = [node.type ?? implied].flat().filter((type) => typeof type === 'string');
  const required = Array.isArray(node.required) ? node.required : [];
  const shape = { choices, items: node.items, properties: asObject(node.properties), required };
  return types.length > 0 ? types.map((type) => ({ ...shape, type })) : [shape];
}
