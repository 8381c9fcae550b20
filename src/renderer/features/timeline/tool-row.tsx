import type { ReactNode } from 'react';
import { accessWords } from '../../../protocol/approvals.ts';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';
import type { Thought, ToolUse } from '../../../protocol/timeline.ts';
import { summariseLooks } from '../../../view/calls.ts';
import { call, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Badge,
  Button,
  Callout,
  ChangeDiff,
  confirm,
  Disclosure,
  formatDuration,
  Loading,
  Log,
  Pictures,
  plural,
} from '../../kit/index.ts';
import { SandboxBadge } from '../approvals/sandbox-badge.tsx';
import { CheckRuns, FullOutput } from '../harness/check-runs.tsx';
import { OpenInEditor } from '../markdown/file-link.tsx';

/** Larger diffs start folded, and further files are left to the Changes tab. */
const OPEN_LINES = 60;
const SHOWN_FILES = 8;

export function LooksRow({ items }: { items: (ToolUse | Thought)[] }): ReactNode {
  return (
    <Disclosure summary={<span className="truncate">{summariseLooks(items)}</span>}>
      <Looks items={items} />
    </Disclosure>
  );
}

function Looks({ items }: { items: (ToolUse | Thought)[] }): ReactNode {
  return (
    <div className="fold stack tight">
      {items.map((item) =>
        'call' in item ? (
          <CallLine key={item.call.id} tool={item} />
        ) : (
          <p key={item.id} className="verbatim muted">
            {item.reasoning.trim()}
          </p>
        ),
      )}
    </div>
  );
}

function OutcomeBadge({ end }: { end: EventOf<'tool.finished'> }): ReactNode {
  const { outcome, result } = end;
  if (outcome === 'refused') return <Badge tone="warn">refused</Badge>;
  if (outcome === 'unknown') return <Badge tone="warn">outcome unknown</Badge>;
  if (outcome === 'invalid') return <Badge tone="bad">invalid call</Badge>;
  if (result.job) return <Badge tone="accent">in the background</Badge>;
  if (result.failed) return <Badge tone="bad">{result.exitCode ? `exit ${result.exitCode}` : 'failed'}</Badge>;
  return result.commit && <Badge tone="good">{result.commit.id.slice(0, 7)}</Badge>;
}

function CallLine({ tool: { call: asked, words, intent, end } }: { tool: ToolUse }): ReactNode {
  const ran = end?.outcome === 'ran' || end?.outcome === 'cached';
  const { subject } = words;
  const verb = ran && (!end.result.failed || intent?.kind === 'command') ? words.done : words.asked;
  const summary = (
    <>
      <span className="rigid">{verb}</span>
      <code className="plain-text truncate">{subject}</code>
      {intent && <SandboxBadge quiet intent={intent} />}
      {intent?.kind === 'command' && intent.cwd && <span className="small truncate">in {intent.cwd}</span>}
      {intent?.kind === 'command' && intent.sandboxed && intent.discard && <Badge>changes nothing</Badge>}
      {end && <OutcomeBadge end={end} />}
      {end && end.ms >= 1_000 && <span className="rigid small">{formatDuration(end.ms)}</span>}
    </>
  );
  const showArguments =
    Object.keys(asked.args).length > 0 && (intent?.kind === 'outside' || end?.outcome === 'invalid');
  return (
    <Disclosure key={end?.id} summary={summary} defaultOpen={end !== undefined && (!ran || end.result.failed)}>
      {intent?.kind === 'command' && subject.length > 60 && <Log label="Command" text={subject} />}
      {intent?.kind === 'explore' && subject.length > 60 && <Log label="Question" text={subject} />}
      {showArguments && <Log label="Arguments" text={JSON.stringify(asked.args, null, 2)} />}
      {end && <Log label={`Result of ${asked.name}`} text={end.result.text.trimEnd() || 'No output.'} />}
      <Pictures name={subject} images={end?.result.images} />
      <FullOutput hash={end?.result.full} />
      {end?.result.child && <ExplorerSteps chat={end.result.child} />}
    </Disclosure>
  );
}

function ExplorerSteps({ chat }: { chat: string }): ReactNode {
  const { data: rows, error } = useRequest('explorer/steps', { chat });
  if (!rows) return <Loading error={error} />;
  const calls = rows.flatMap((row) => (row.kind === 'looks' ? row.items : row.kind === 'tool' ? row.tool : []));
  return <Looks items={calls.filter((item) => !('call' in item && item.end?.result.report))} />;
}

export function ToolRow({ chat, tool }: { chat: ChatView; tool: ToolUse }): ReactNode {
  const { intent, end, changes, checks } = tool;
  const errors = end?.result.errors;
  const edit = intent?.kind === 'change' && changes.length > 0 && !end?.result.failed;
  return (
    <div className="stack tight">
      {(!edit || changes.length > 1) && <CallLine tool={tool} />}
      {changes.slice(0, SHOWN_FILES).map((change) => (
        <ChangeDiff
          key={change.path}
          change={change}
          defaultOpen={edit && changes.length === 1 && change.added + change.removed <= OPEN_LINES}
          actions={<OpenInEditor chat={chat.id} change={change} />}
        />
      ))}
      {changes.length > SHOWN_FILES && (
        <p className="muted">And {plural(changes.length - SHOWN_FILES, 'more file')}, in the Changes tab.</p>
      )}
      <CheckRuns runs={checks} />
      {errors && (
        <Disclosure summary={<span className="warn">The language server found {errors.summary}</span>}>
          <Log label="New errors" text={errors.detail} />
        </Disclosure>
      )}
      {end && intent?.kind === 'command' && intent.sandboxed && chat.waiting?.approval.kind !== 'access' && (
        <SandboxRetry chat={chat.id} command={intent.command} end={end} />
      )}
    </div>
  );
}

type SandboxRetryProps = { chat: string; command: string; end: EventOf<'tool.finished'> };

/** What the user can do about a command that the sandbox may have got in the way of. */
function SandboxRetry({ chat, command, end }: SandboxRetryProps): ReactNode {
  const retry = (allow: 'blocked' | 'unsandboxed'): Promise<unknown> =>
    attempt(call('command/retry', { chat, event: end.id, allow }));
  async function release(): Promise<void> {
    const body = (
      <div className="stack">
        <p>
          This once, the command gets all that you have: your files, your keys and the network. Rewind covers only the
          granted folder.
        </p>
        <Log label="Command" text={command} />
      </div>
    );
    if (await confirm({ title: 'Run outside the sandbox?', body, action: 'Run it', danger: true }))
      await retry('unsandboxed');
  }
  const outside = (
    <Button small variant="ghost" onClick={release}>
      Run outside the sandbox
    </Button>
  );
  const { blocked = [], hindrances = [], failed } = end.result;
  if (blocked.length === 0 && hindrances.length === 0) return failed && <div>{outside}</div>;
  return (
    <Callout
      tone="warn"
      actions={
        <>
          {blocked.length > 0 && (
            <Button small onClick={() => retry('blocked')}>
              Always allow, and retry
            </Button>
          )}
          {outside}
        </>
      }
    >
      {blocked.length > 0 ? (
        <>
          The sandbox did not let it <strong>{accessWords(blocked)}</strong>.
        </>
      ) : (
        hindrances.join(' ')
      )}
    </Callout>
  );
}
