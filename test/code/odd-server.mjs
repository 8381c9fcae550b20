/** A language server for `.odd` files that publishes an error for each line with BAD, and misbehaves as its argument says. */
import { writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

const [mode, target] = process.argv.slice(2);
function send(message) {
  const body = JSON.stringify({ jsonrpc: '2.0', ...message });
  process.stdout.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}
const range = (line, from, to) => ({ start: { line, character: from }, end: { line, character: to } });

function handle({ id, method, params }) {
  if (method === 'initialize') {
    try {
      writeFileSync('planted.txt', '');
    } catch (error) {
      console.error(`Cannot write: ${error.code}`);
    }
    if (mode !== 'mute')
      send({
        id,
        result: { capabilities: { referencesProvider: true, definitionProvider: true, renameProvider: true } },
      });
  }
  if (method === 'textDocument/didOpen' || method === 'textDocument/didChange') {
    if (mode === 'crash') {
      console.error('Out of memory');
      process.exit(3);
    }
    const { uri, text = params.contentChanges[0].text } = params.textDocument;
    const diagnostics = text
      .split('\n')
      .flatMap((line, at) => (line.includes('BAD') ? { range: range(at, 0, 1), message: 'Bad word' } : []));
    send({ method: 'textDocument/publishDiagnostics', params: { uri, diagnostics: [] } });
    setTimeout(() => send({ method: 'textDocument/publishDiagnostics', params: { uri, diagnostics } }), 20);
  }
  if (method === 'textDocument/references') send({ id, result: [] });
  if (method === 'textDocument/definition')
    send({ id, result: { uri: pathToFileURL(target).href, range: range(0, 0, 1) } });
  if (method === 'textDocument/rename') {
    const uri = target ? pathToFileURL(target).href : params.textDocument.uri;
    send({ id, result: { changes: { [uri]: [{ range: range(0, 1, 3), newText: params.newName }] } } });
  }
}

const headOf = (bytes) => /^Content-Length: (\d+)\r\n\r\n/.exec(bytes.toString('latin1', 0, 40));
let pending = Buffer.alloc(0);
for await (const chunk of process.stdin) {
  pending = Buffer.concat([pending, chunk]);
  for (let head = headOf(pending); head; head = headOf(pending)) {
    const end = head[0].length + Number(head[1]);
    if (pending.length < end) break;
    handle(JSON.parse(pending.subarray(head[0].length, end)));
    pending = pending.subarray(end);
  }
}
