import './hooks.css';
import { FileCode } from 'lucide-react';
import type { ReactNode } from 'react';
import { type HookView, showHidden } from '../../../protocol/hooks.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import { Badge, Button, Callout, ErrorNote, Loading, type Tone } from '../../kit/index.ts';

const STANDING: Record<HookView['trust'], { label: string; tone: Tone }> = {
  trusted: { label: 'Trusted', tone: 'good' },
  changed: { label: 'Changed', tone: 'warn' },
  untrusted: { label: 'Not trusted', tone: 'neutral' },
};

function HookRow({ hook, onToggle }: { hook: HookView; onToggle(): void }): ReactNode {
  const { label, tone } = STANDING[hook.trust];
  return (
    <li className="hook stack tight">
      <div className="row">
        <strong>{hook.event}</strong>
        <Badge tone={tone}>{label}</Badge>
        <span className="grow truncate small muted">
          {[hook.matcher, hook.source, `up to ${hook.seconds} s`].filter(Boolean).join(' · ')}
        </span>
        <Button small variant={hook.trust === 'trusted' ? 'ghost' : 'plain'} onClick={onToggle}>
          {hook.trust === 'trusted' ? 'Stop trusting' : 'Trust'}
        </Button>
      </div>
      <code className="hook-command mono small">{showHidden(hook.command)}</code>
      {hook.files.length > 0 && (
        <div className="row wrap small muted">
          Also covers
          {hook.files.map(({ path, changed }) => (
            <Badge key={path} icon={FileCode} tone={changed ? 'warn' : 'neutral'}>
              {changed ? `${path} (changed)` : path}
            </Badge>
          ))}
        </div>
      )}
    </li>
  );
}

export function HookListing({ folder }: { folder: string }): ReactNode {
  const { data, error, reload } = useRequest('hook/list', { folder });
  const action = useAction();
  if (!data) return <Loading error={error} />;

  async function change(request: 'hook/trust' | 'hook/distrust', hooks: HookView[]): Promise<void> {
    await action.run(() => call(request, { folder, fingerprints: hooks.map((hook) => hook.fingerprint) }));
    reload();
  }
  const waiting = data.hooks.filter((hook) => hook.trust !== 'trusted');
  return (
    <div className="stack">
      <ErrorNote error={action.error} />
      {data.hooks.length === 0 ? (
        <p className="muted">
          No hooks here. Junior reads <code>.junior/hooks.json</code>, and the hook files of Codex and Claude Code as
          they are.
        </p>
      ) : (
        <ul className="hooks plain-list" aria-label="Hooks of this folder">
          {data.hooks.map((hook, index) => (
            <HookRow
              key={index}
              hook={hook}
              onToggle={() => change(hook.trust === 'trusted' ? 'hook/distrust' : 'hook/trust', [hook])}
            />
          ))}
        </ul>
      )}
      {waiting.length > 1 && (
        <div className="row">
          <Button variant="primary" busy={action.busy} onClick={() => change('hook/trust', waiting)}>
            Trust all {waiting.length}
          </Button>
        </div>
      )}
      {data.leftOut.length > 0 && (
        <Callout>
          <strong>Not run</strong>
          {[...new Set(data.leftOut.map(({ source, why }) => `${source}: ${why}`))].map((line) => (
            <p key={line}>{line}</p>
          ))}
        </Callout>
      )}
    </div>
  );
}
