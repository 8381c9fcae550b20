import { type ReactNode, useState } from 'react';
import type { Approval } from '../../../protocol/approvals.ts';
import type { ChatView } from '../../../protocol/chats.ts';
import type { Rule } from '../../../protocol/settings.ts';
import type { CallWords } from '../../../protocol/timeline.ts';
import { visibleLine } from '../../../protocol/visible.ts';
import { Button, Callout, ChangeDiff, Form, Input, Log, Switch } from '../../kit/index.ts';
import { useOpenChat } from '../../state/open-chat.ts';
import { useFolderName } from '../grants/folder-names.ts';
import { decide, useCardWords } from './answers.tsx';
import { Question } from './question.tsx';
import { SandboxBadge } from './sandbox-badge.tsx';

type CallApproval = Extract<Approval, { kind: 'call' }>;

function coverOf({ on, match, folder }: Rule, folderName: (folder: string) => string): string {
  const what = on === 'command' ? `commands that start with “${match}”` : `every use of ${match}`;
  return `${what} in ${folder ? folderName(folder) : 'any folder'}`;
}

function titleOf({ intent }: CallApproval, words: CallWords | null): string {
  if (intent.kind === 'command') return 'Run this command?';
  if (intent.kind === 'commit') return 'Make this commit?';
  if (intent.kind === 'remember') return 'Remember this?';
  return `${words?.asked} ${words?.subject}?`;
}

export function CallCard({ chat, approval }: { chat: ChatView; approval: CallApproval }): ReactNode {
  const { intent, why, always } = approval;
  const words = useOpenChat(({ askedCall }) => askedCall);
  const { text: reason = '', setText: setReason, sendWith } = useCardWords(chat);
  const folderName = useFolderName();
  const [released, setReleased] = useState(false);
  return (
    <Question
      chat={chat}
      title={titleOf(approval, words)}
      aside={<SandboxBadge intent={intent} released={released} />}
      send={(decision) => (decision.verdict === 'reject' ? sendWith(decision) : decide(chat, decision))}
      primary={{ label: 'Allow', decision: { verdict: 'approve', unsandboxed: released || undefined } }}
      actions={(answer) => (
        <>
          {always.length > 0 && !released && (
            <Button onClick={() => answer({ verdict: 'approve', always: true })}>Always allow</Button>
          )}
          <Form
            className="refusal row"
            onSubmit={() => answer({ verdict: 'reject', reason: reason.trim() || undefined })}
          >
            <Input
              aria-label="Reason to refuse"
              placeholder="Reason to refuse (optional)"
              value={reason}
              onChange={setReason}
            />
            <Button type="submit" variant="danger">
              Refuse
            </Button>
          </Form>
          {always.length > 0 && !released && (
            <p className="dock-note small muted">
              “Always allow” covers {always.map((rule) => coverOf(rule, folderName)).join(', and ')}.
            </p>
          )}
        </>
      )}
    >
      <p className="muted">{why}</p>
      <Effect approval={approval} />
      {intent.kind === 'command' && intent.sandboxed && (
        <Switch label="Run it outside the sandbox, this once" checked={released} onChange={setReleased} />
      )}
    </Question>
  );
}

/** Exactly what will happen. */
function Effect({ approval: { call, intent } }: { approval: CallApproval }): ReactNode {
  switch (intent.kind) {
    case 'change':
      return (
        <>
          {intent.warning && <Callout tone="warn">{intent.warning}</Callout>}
          {intent.changes.map((change, index) => (
            <ChangeDiff key={change.path} change={change} defaultOpen={index < 3} />
          ))}
        </>
      );
    case 'command':
      return (
        <>
          {intent.cwd && (
            <p>
              In <code>{intent.cwd}</code>:
            </p>
          )}
          <Log label="Command" text={intent.command} />
        </>
      );
    case 'commit': {
      const branch = intent.branch ? [`On branch ${intent.branch}`] : [];
      return <Log label="Commit" text={[intent.message, '', ...branch, ...intent.paths.map(visibleLine)].join('\n')} />;
    }
    case 'read':
      return <Log label="Files" text={intent.paths.map(visibleLine).join('\n')} />;
    case 'outside':
      return <Log label="Arguments" text={`${intent.server}: ${call.name} ${JSON.stringify(call.args, null, 2)}`} />;
    case 'job':
    case 'plan':
    case 'question':
    case 'explore':
    case 'finish':
      return <Log label="Arguments" text={JSON.stringify(call.args, null, 2)} />;
    case 'remember':
      return <Log label="Fact" text={intent.fact} />;
  }
}
