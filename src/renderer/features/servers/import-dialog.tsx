import { type ReactNode, useState } from 'react';
import { SERVER_TRUST_WARNING } from '../../../protocol/outside-servers.ts';
import { Problem } from '../../../protocol/problem.ts';
import { call, useAction } from '../../connection/index.ts';
import { Button, Dialog, ErrorNote, Field, plural, TextArea } from '../../kit/index.ts';

const EXAMPLE = '{\n  "mcpServers": {\n    "name": { "command": "npx", "args": ["-y", "some-server"] }\n  }\n}';

export function ImportDialog({ close }: { close(): void }): ReactNode {
  const [text, setText] = useState('');
  const { run, busy, error } = useAction();

  async function add(): Promise<void> {
    const { added, problems } = await call('server/import', { text });
    if (problems.length > 0)
      throw new Problem(`Imported ${plural(added.length, 'server')}. Left out: ${problems.join(' ')}`);
    close();
  }

  const actions = (
    <>
      <Button onClick={close}>Cancel</Button>
      <Button variant="primary" busy={busy} disabled={text.trim() === ''} onClick={() => run(add)}>
        Import and start
      </Button>
    </>
  );
  return (
    <Dialog title="Import MCP servers" onClose={close} actions={actions}>
      <Field
        label="Server list"
        hint={`Paste it from a README or another tool’s settings. It replaces servers of the same name. ${SERVER_TRUST_WARNING}`}
      >
        <TextArea
          className="mono"
          rows={8}
          placeholder={EXAMPLE}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
      </Field>
      <ErrorNote error={error} />
    </Dialog>
  );
}
