import { Pencil, Play, RotateCw, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import {
  launchLines,
  type ServerStatus,
  type ServerView,
  secretsOf,
  targetOf,
} from '../../../protocol/outside-servers.ts';
import { call } from '../../connection/index.ts';
import {
  attempt,
  Badge,
  Callout,
  Card,
  Disclosure,
  formatCount,
  IconButton,
  LiveLog,
  Log,
  plural,
  Switch,
  type Tone,
} from '../../kit/index.ts';
import { removeWithUndo } from '../../state/undo.tsx';
import { editServer } from './server-dialog.tsx';
import { SignInButton } from './sign-in.tsx';

const STATUSES: Record<ServerStatus, { label: string; tone: Tone }> = {
  off: { label: 'Off', tone: 'neutral' },
  untrusted: { label: 'Not trusted', tone: 'warn' },
  idle: { label: 'Starts when needed', tone: 'neutral' },
  starting: { label: 'Starting', tone: 'accent' },
  ready: { label: 'Running', tone: 'good' },
  failed: { label: 'Failed', tone: 'bad' },
};

async function remove({ name, launch, signedIn }: ServerView): Promise<void> {
  const allowed = await call('server/allowed', { name });
  const keys = Object.keys(secretsOf(launch));
  await removeWithUndo({
    title: `Remove ${name}?`,
    body: (
      <div className="stack tight">
        <p className="breakable mono small muted">{targetOf(launch)}</p>
        {keys.length > 0 && <p>Its stored values go with it: {keys.join(', ')}.</p>}
        {signedIn && <p>You are signed out of it, even if you undo this.</p>}
        {allowed.length > 0 && <p className="breakable">Its “Always allow” rules go with it: {allowed.join(', ')}.</p>}
      </div>
    ),
    action: 'Remove',
    run: () => call('server/remove', { name }),
    done: `Removed ${name}.`,
    undo: (id) => call('server/undo', { id }),
  });
}

export function ServerCard({ server }: { server: ServerView }): ReactNode {
  const { name, folder, launch, status, failure, about, signedIn } = server;
  const id = { name, folder };
  const started = status === 'starting' || status === 'ready' || status === 'failed';
  return (
    <Card role="group" aria-label={name}>
      <div className="row">
        <Switch
          hideLabel
          label={`Use ${name}`}
          checked={status !== 'off'}
          onChange={(on) => attempt(call('server/switch', { ...id, on }))}
        />
        <strong className="truncate">{name}</strong>
        <Badge tone={STATUSES[status].tone}>{STATUSES[status].label}</Badge>
        <span className="grow" />
        {signedIn !== undefined && status !== 'untrusted' && (
          <SignInButton id={id} signedIn={signedIn} failed={status === 'failed'} />
        )}
        {(started || status === 'idle') && (
          <IconButton
            small
            icon={started ? RotateCw : Play}
            label={started ? 'Restart' : 'Start'}
            onClick={() => attempt(call('server/restart', id))}
          />
        )}
        {folder === null && <IconButton small icon={Pencil} label="Edit" onClick={() => editServer(server)} />}
        {folder === null && !about && (
          <IconButton small icon={Trash2} label="Remove" onClick={() => attempt(remove(server))} />
        )}
      </div>
      {about && <p className="muted">{about}</p>}
      {folder !== null && !started ? (
        <Log label={`What ${name} would run`} text={launchLines(launch).join('\n')} />
      ) : (
        <p className="breakable mono small muted">{targetOf(launch)}</p>
      )}
      {failure && (
        <Callout tone="bad">
          <p className="verbatim">{failure}</p>
        </Callout>
      )}
      {started && (
        <div className="stack tight">
          {server.tools.length > 0 && <ToolList server={server} />}
          <Disclosure summary="Log">
            <LiveLog label={`Log of ${name}`} request="server/log" params={id} />
          </Disclosure>
        </div>
      )}
    </Card>
  );
}

function ToolList({ server: { name, folder, tools, tokens } }: { server: ServerView }): ReactNode {
  const on = tools.filter((tool) => tool.on).length;
  return (
    <Disclosure
      summary={`${on} of ${plural(tools.length, 'tool')} · about ${formatCount(tokens)} tokens in every request`}
    >
      <ul className="plain-list">
        {tools.map((tool) => (
          <li key={tool.name} className="server-tool row">
            <Switch
              label={tool.name}
              checked={tool.on}
              onChange={(on) => attempt(call('server/switch-tool', { name, folder, tool: tool.name, on }))}
            />
            <span className="grow truncate small muted" title={tool.description}>
              {tool.description}
            </span>
            {!tool.readOnly && <Badge tone="warn">Asks first</Badge>}
            <span className="small muted">{formatCount(tool.tokens)} tokens</span>
          </li>
        ))}
      </ul>
    </Disclosure>
  );
}
