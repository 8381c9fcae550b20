import { type ReactNode, useState } from 'react';
import { SERVER_TRUST_WARNING, type ServerView } from '../../../protocol/outside-servers.ts';
import { Problem } from '../../../protocol/problem.ts';
import { call } from '../../connection/index.ts';
import { Field, FormDialog, Input, openDialog, TextArea } from '../../kit/index.ts';
import { formOf, isAddress, launchOf, type ServerForm } from './server-form.ts';

/** Without a server, it adds one. */
export function editServer(server?: ServerView): void {
  openDialog((close) => <ServerDialog server={server} close={close} />);
}

function ServerDialog({ server, close }: { server: ServerView | undefined; close(): void }): ReactNode {
  const [form, setForm] = useState(formOf(server));
  const web = isAddress(form.target);
  const field = (name: keyof ServerForm): { value: string; onChange(event: { target: { value: string } }): void } => ({
    value: form[name],
    onChange: ({ target }) => setForm({ ...form, [name]: target.value }),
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
      <Field label="Name">
        <Input required maxLength={60} disabled={server !== undefined} {...field('name')} />
      </Field>
      <Field label="Command or address" hint={web ? 'Reached over streamable HTTP.' : SERVER_TRUST_WARNING}>
        <Input required className="mono" placeholder="npx -y some-server, or https://…/mcp" {...field('target')} />
      </Field>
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
