/** An MCP server that bends the protocol as published ones do. Its argument says how its list of tools is paged. */
import { createInterface } from 'node:readline';

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const tool = (name, inputSchema = { type: 'object' }) => ({ name, inputSchema, annotations: { readOnlyHint: true } });
const tools = [
  tool('rakes'),
  tool('answer', { type: 'object', properties: { result: true } }),
  tool('either', { anyOf: [{ required: ['id'] }, { required: ['name'] }] }),
  tool('bounded', { type: 'object', properties: { text: { type: 'string', maxLength: 65536 } } }),
  { name: 'bare', description: null, annotations: 'none', outputSchema: { type: 'array' } },
  tool('loan.list'),
  tool('scalar', { type: 'string' }),
  tool('listed', { type: 'object', properties: ['id'] }),
  { description: 'It has no name.' },
];

let asked = 0;
const PAGING = {
  none: () => ({ result: { tools, nextCursor: null } }),
  stuck: () => ({ result: { tools, nextCursor: 'same' } }),
  fresh: () => ({ result: { tools, nextCursor: `at-${asked}` } }),
  hollow: () => ({ result: { tools: asked === 2 ? tools : [], nextCursor: asked < 3 ? `at-${asked}` : '' } }),
  broken: (cursor) =>
    cursor ? { error: { code: -32602, message: 'Invalid cursor' } } : { result: { tools, nextCursor: 'next' } },
  endless: () => ({ result: { tools: asked === 1 ? tools : [tool(`more${asked}`)], nextCursor: `at-${asked}` } }),
};

function answerTo({ result, loans }) {
  if (!loans) return result ?? { content: [{ type: 'text', text: `listed ${asked} times` }] };
  const loan = (_, id) => ({ id, to: id === loans / 2 ? 'heron' : 'a neighbour' });
  return { structuredContent: { loans: Array.from({ length: loans }, loan) } };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === 'initialize') {
    const serverInfo = { name: 'odd', version: '1' };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  }
  if (method === 'tools/list') {
    asked++;
    send({ id, ...PAGING[process.argv[2] ?? 'none'](params?.cursor) });
  }
  if (method === 'tools/call') send({ id, result: answerTo(params.arguments) });
}
