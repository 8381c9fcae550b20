/** A small MCP server whose tools misbehave on request. It appends what happens to the file that $DIARY names. */
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const note = (line) => process.env.DIARY && appendFileSync(process.env.DIARY, `${line}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const tool = (name, readOnlyHint) => ({ name, inputSchema: { type: 'object' }, annotations: { readOnlyHint } });
const pages = {
  first: { tools: [tool('save_note'), tool('read_note', true)], nextCursor: 'second' },
  second: { tools: [tool('crash'), tool('hang'), tool('grow')] },
};

console.log('Notes 1.0 is starting');
console.error(`token: ${process.env.NOTES_TOKEN}`);
note('started');
// Like many servers, it does not notice that its client has gone.
setInterval(() => {}, 1_000);

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (process.argv.includes('--mute')) continue;
  if (method === 'notifications/cancelled') note('cancelled');
  if (method === 'tools/list') send({ id, result: pages[params?.cursor ?? 'first'] });
  if (method === 'initialize') {
    const serverInfo = { name: 'notes', version: '1' };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  }
  if (method !== 'tools/call') continue;
  note(params.name);
  if (params.name === 'crash') process.exit(7);
  if (params.name === 'grow') {
    pages.second.tools.push(tool('новый tool'));
    send({ method: 'notifications/tools/list_changed' });
  }
  if (params.name !== 'hang') send({ id, result: { content: [{ type: 'text', text: `did ${params.name}` }] } });
}
