/** Carries out the commands that are no message to the model, and asks before a command's shell lines first run. */
import type { ChatView } from '../../../protocol/chats.ts';
import { type Action, SHELL_LINES_WARNING, type ShellLines } from '../../../protocol/commands.ts';
import { Problem } from '../../../protocol/problem.ts';
import { reviewTargetOf } from '../../../protocol/review.ts';
import { call } from '../../connection/index.ts';
import { confirm, Dialog, Log, openDialog, toast } from '../../kit/index.ts';
import { go } from '../../state/navigation.ts';
import { startReview } from '../review/review-dialog.tsx';
import { RewindTo } from '../rewind/row-actions.tsx';

export async function askForTrust({ name, source, lines, digest }: ShellLines): Promise<boolean> {
  const body = (
    <div className="stack">
      <p className="breakable">
        <code>{source}</code> has these shell lines. {SHELL_LINES_WARNING}
      </p>
      <Log label="Shell lines" text={lines.join('\n')} />
    </div>
  );
  const trusted = await confirm({ title: `Let /${name} run its shell lines?`, body, action: 'Trust and run' });
  if (trusted) await call('command/trust', { digest });
  return trusted;
}

export async function carryOut(
  action: Action,
  args: string,
  chat: ChatView | null,
  folder: string | null,
): Promise<void> {
  switch (action) {
    case 'review':
      if (folder === null) throw new Problem('/review needs a folder.');
      return startReview(folder, reviewTargetOf(args));
    case 'compact':
      if (!chat) throw new Problem('There is nothing to compact yet.');
      return call('chat/compact', { chat: chat.id, keep: args });
    case 'rewind':
      return rewindLastTask(chat);
    case 'model':
      return args
        ? toast(`The model is now ${await call('models/switch', { name: args })}.`)
        : go({ screen: 'models' });
    case 'help':
      return showCommands(folder);
  }
}

async function rewindLastTask(chat: ChatView | null): Promise<void> {
  const checkpoints = chat ? await call('chat/checkpoints', { chat: chat.id }) : [];
  const to = checkpoints.findLast(({ kind }) => kind === 'task')?.id;
  if (!chat || to === undefined) throw new Problem('There is no task to rewind.');
  if (chat.status === 'running') throw new Problem('Stop the task first.');
  openDialog((close) => (
    <RewindTo chat={chat} to={to} title="Rewind to before the last task" action="Rewind" onClose={close} />
  ));
}

async function showCommands(folder: string | null): Promise<void> {
  const commands = await call('command/list', { folder });
  openDialog((close) => (
    <Dialog wide title="Commands" onClose={close}>
      <dl className="stack">
        {commands.map(({ name, hint, description, source }) => (
          <div key={name}>
            <dt className="breakable mono">
              /{name} {hint}
            </dt>
            <dd className="command-about breakable muted">{[description, source].filter(Boolean).join(' · ')}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  ));
}
