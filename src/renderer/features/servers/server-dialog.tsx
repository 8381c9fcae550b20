import { type ReactNode, useState } from 'react';
import { SERVER_TRUST_WARNING, type ServerView } from '../../../protocol/outside-servers.ts';
import { Problem } from '../../../protocol/problem.ts';
import { call } from '../../connection/index.ts';
import { Field, FormDialog, InputField, openDialog, plural, TextArea } from '../../kit/index.ts';
import { formOf, isAddress, launchOf, type ServerForm } from './server-form.ts';

/** Without a server, it adds one. */
export function editServer(server?: ServerView): void {
  openDialog((close) => <ServerDialog server={server} close={close} />);
}

function ServerDialog({ server, close }: { server: ServerView | undefined; close(): void }): ReactNode {
  const [form, setForm] = useState(formOf(server));
  const web = isAddress(form.target);
  const field = (name: keyof ServerForm): { value: string; onChange(text: string): void } => ({
    value: form[name],
    onChange: (text) => setForm({ ...form, [name]: text }),
  });

  async function save(): Promise<void> {
    const name = form.name.trim();
    const { servers } = await call('server/list', {});
    if (!server && servers.some((other) => other.folder === null && other.name === name)) {
      throw new Problem(`There is a server named ${name} already. Edit that one, or choose another name.`);
    }
    await call('server/save', { name, launch: launchOf(form, server?.launch) });
  }

  return (
    <FormDialog
      title={server ? `Edit ${server.name}` : 'Add an MCP server'}
      action="Save and start"
      onClose={close}
      onSubmit={save}
    >
      <InputField label="Name" required maxLength={60} disabled={server !== undefined} {...field('name')} />
      <InputField
        label="Command or address"
        hint={web ? 'Reached over streamable HTTP.' : SERVER_TRUST_WARNING}
        required
        className="mono"
        placeholder="npx -y some-server, or https://…/mcp"
        {...field('target')}
      />
      <Field
        label={web ? 'Headers' : 'Environment variables'}
        hint={`One a line. The values are kept with your keys and never shown again.${server ? ' Leave one blank to keep it.' : ''}`}
      >
        <TextArea
          className="mono"
          rows={3}
          placeholder={web ? 'Authorization: Bearer …' : 'API_KEY=…'}
          {...field('secrets')}
        />
      </Field>
    </FormDialog>
  );
}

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
        <TextArea className="mono" rows={8} placeholder={EXAMPLE} value={text} onChange={setText} />
      </Field>
    </FormDialog>
  );
}
