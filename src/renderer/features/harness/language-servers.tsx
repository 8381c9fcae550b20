import { Download, Pencil, Plus, RotateCw, Square } from 'lucide-react';
import type { ReactNode } from 'react';
import { LANGUAGE_SERVER_STATES, type LanguageServerState, type LanguageServerView } from '../../../protocol/code.ts';
import { Problem } from '../../../protocol/problem.ts';
import type { LanguageServerSetting } from '../../../protocol/settings.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Badge,
  Button,
  Callout,
  Card,
  confirm,
  Disclosure,
  ErrorNote,
  type Fields,
  FormDialog,
  IconButton,
  InputField,
  LiveLog,
  Loading,
  Log,
  openDialog,
  Section,
  Switch,
  type Tone,
} from '../../kit/index.ts';
import { saveSettings, useSettings } from '../settings/store.ts';

const TONES: Record<LanguageServerState, Tone> = {
  off: 'neutral',
  missing: 'neutral',
  idle: 'neutral',
  starting: 'accent',
  running: 'good',
  failed: 'bad',
};

const change = (language: string, setting: LanguageServerSetting): Promise<void> =>
  saveSettings(({ languageServers: all }) => ({
    languageServers: { ...all, [language]: { ...all[language], ...setting } },
  }));

export function LanguageServersSection({ folder }: { folder: string }): ReactNode {
  const { data: servers, error } = useRequest('language/list', { folder });
  return (
    <Section
      title="Language servers"
      description="They tell the model of new errors after an edit, find exact references, and rename. They run in the sandbox, and cannot write to the project."
      actions={
        <Button icon={Plus} onClick={() => edit()}>
          Add a server
        </Button>
      }
    >
      {servers ? (
        servers.map((server) => <ServerCard key={server.language} folder={folder} server={server} />)
      ) : (
        <Loading error={error} />
      )}
    </Section>
  );
}

function ServerCard({ folder, server }: { folder: string; server: LanguageServerView }): ReactNode {
  const { language, extensions, state, command, why, install, hasLog } = server;
  const id = { folder, language };
  const { run, busy, error } = useAction();
  async function askToInstall(): Promise<void> {
    const body = (
      <div className="stack">
        <p>Junior will download it by running this, outside the sandbox:</p>
        <Log label="Command" text={install ?? ''} />
      </div>
    );
    if (await confirm({ title: `Install a server for ${language}?`, body, action: 'Install' }))
      await run(() => call('language/install', { language }));
  }
  return (
    <Card role="group" aria-label={language}>
      <div className="row">
        <Switch
          hideLabel
          label={`Use a server for ${language}`}
          checked={state !== 'off'}
          onChange={(on) => attempt(change(language, { on }))}
        />
        <strong className="rigid">{language}</strong>
        <Badge tone={TONES[state]}>{LANGUAGE_SERVER_STATES[state]}</Badge>
        <span className="grow truncate mono small muted" title={command}>
          {command ?? extensions.join(' ')}
        </span>
        {install && (
          <Button small icon={Download} busy={busy} onClick={askToInstall}>
            Install
          </Button>
        )}
        {['starting', 'running', 'failed'].includes(state) && (
          <IconButton
            small
            icon={state === 'failed' ? RotateCw : Square}
            label={state === 'failed' ? 'Try again when needed' : 'Stop'}
            onClick={() => attempt(call('language/stop', id))}
          />
        )}
        <IconButton small icon={Pencil} label={`Edit the server for ${language}`} onClick={() => edit(server)} />
      </div>
      <ErrorNote error={error} />
      {why && <Callout tone="bad">{why}</Callout>}
      {hasLog && (
        <Disclosure summary="Log">
          <LiveLog label={`Log of the server for ${language}`} request="language/log" params={id} />
        </Disclosure>
      )}
    </Card>
  );
}

function edit(server?: LanguageServerView): void {
  openDialog((close) => <ServerDialog server={server} onClose={close} />);
}

function ServerDialog({ server, onClose }: { server?: LanguageServerView; onClose(): void }): ReactNode {
  const stored = useSettings(({ languageServers }) => server && languageServers[server.language]);
  const isOwn = server?.own ?? true;
  async function save({ text }: Fields): Promise<void> {
    const [language = '', command] = [server?.language ?? text('language')?.toLowerCase(), text('command')];
    const extensions = text('extensions')
      ?.split(/[\s,]+/)
      .filter(Boolean)
      .map((one) => one.replace(/^\*?\.?/, '.'));
    await saveSettings(({ languageServers: { [language]: old, ...others } }) => {
      if (old && !server) throw new Problem(`There is a server for ${language} already. Edit that one.`);
      return {
        languageServers: isOwn && !command ? others : { ...others, [language]: { ...old, command, extensions } },
      };
    });
  }
  const empty = isOwn ? 'Leave it empty to remove this server.' : 'Leave it empty, and Junior chooses.';
  return (
    <FormDialog
      title={server ? `The server for ${server.language}` : 'Add a language server'}
      action="Save"
      onClose={onClose}
      onSubmit={save}
    >
      {!server && <InputField name="language" label="Language" placeholder="lua" required />}
      <InputField
        name="command"
        label="Command"
        hint={`It must speak the Language Server Protocol on its input and output. ${server ? empty : ''}`}
        placeholder={server?.command ?? 'lua-language-server'}
        defaultValue={stored?.command}
        required={!server}
      />
      <InputField
        name="extensions"
        label={isOwn ? 'File extensions' : 'More file extensions'}
        placeholder={isOwn ? '.lua' : undefined}
        defaultValue={stored?.extensions?.join(' ')}
        required={isOwn}
      />
    </FormDialog>
  );
}
