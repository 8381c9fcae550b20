import { type ReactNode, useState } from 'react';
import { SERVER_TRUST_WARNING } from '../../../protocol/outside-servers.ts';
import { Problem } from '../../../protocol/problem.ts';
import { call } from '../../connection/index.ts';
import { Field, FormDialog, plural, TextArea } from '../../kit/index.ts';

const EXAMPLE = '{\n  "mcpServers": {\n    "name": { "command": "npx", "args": ["-y", "some-server"] }\n  }\n}';

export function ImportDialog({ close }: { close(): void }): ReactNode {
  const [text, setText] = useState('');

  async function add(): Promise<void> {
    const { added, problems } = await call('server/import', { text });
    if (problems.length > 0)
      throw new Problem(`Imported ${plural(added.length, 'server')}. Left out: ${problems.join(' ')}`);
  }

  return (
    <FormDialog
      title="Import MCP servers"
      action="Import and start"
      disabled={text.trim() === ''}
      onClose={close}
      onSubmit={add}
    >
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
    </FormDialog>
  );
}
