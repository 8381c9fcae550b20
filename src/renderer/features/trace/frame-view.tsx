import { GitFork } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { contentText, type WireMessage, type WireRequest } from '../../../protocol/model.ts';
import type { Frame, Span } from '../../../protocol/traces.ts';
import { visibleLine } from '../../../protocol/visible.ts';
import { call, useRequest } from '../../connection/index.ts';
import {
  Button,
  Callout,
  Disclosure,
  ErrorNote,
  Field,
  type Fields,
  FormDialog,
  formatCount,
  formatDuration,
  InputField,
  Log,
  openDialog,
  plural,
  TextArea,
} from '../../kit/index.ts';
import { openChat } from '../../state/navigation.ts';
import { chatKey, useTypedText } from '../../state/typed.ts';

type Props = {
  chat: string;
  span: Span;
  /** The model call from which this frame can be run again. */
  turn: Span | undefined;
  request: string;
};

/** The frames that the slider passes while one is on its way are never asked for. */
function useFrame(chat: string, span: Span): { data?: Frame; error?: unknown } {
  const [asked, setAsked] = useState(span);
  const answer = useRequest('trace/frame', { chat, span: asked.id, last: asked.last });
  if (asked.id === span.id) return answer;
  if (answer.data || answer.error) setAsked(span);
  return {};
}

export function FrameView({ chat, span, turn, request }: Props): ReactNode {
  const { data: frame, error } = useFrame(chat, span);
  const rerun = (from: Span): void =>
    openDialog((close) => <RerunDialog chat={chat} span={from} request={request} onClose={close} />);
  return (
    <section className="trace-frame stack tight" aria-label="Frame">
      <div className="row">
        <strong className="grow truncate">
          {visibleLine(span.kind === 'approval' ? span.name : `${span.kind}: ${span.name}`)}
        </strong>
        {turn && (
          <Button small icon={GitFork} onClick={() => rerun(turn)}>
            Run again from here
          </Button>
        )}
      </div>
      <p className="small muted">{factsOf(span).join(' · ')}</p>
      <ErrorNote error={error} />
      {frame?.call && <ModelCall chat={chat} span={span.id} output={frame.output} call={frame.call} />}
      {frame && !frame.call && (
        <>
          <Part title="Input" text={frame.input} />
          <Part title="Output" text={frame.output} />
        </>
      )}
    </section>
  );
}

function factsOf({ ms, model }: Span): string[] {
  const { usage, firstTokenMs, name } = model ?? {};
  return [
    name,
    formatDuration(ms),
    firstTokenMs !== undefined && `first token after ${formatDuration(firstTokenMs)}`,
    usage && `${formatCount(usage.prompt)} prompt`,
    usage?.cached !== undefined && `${formatCount(usage.cached)} cached`,
    usage && `${formatCount(usage.output)} output`,
  ].filter((fact) => typeof fact === 'string');
}

type ModelCallProps = { chat: string; span: number; output: string; call: NonNullable<Frame['call']> };

function ModelCall({ chat, span, output, call }: ModelCallProps): ReactNode {
  const { kept, added, raw, reply } = call;
  return (
    <>
      {reply?.repairs.map(({ note }) => (
        <Callout key={note} tone="warn">
          Repaired: {note}
        </Callout>
      ))}
      {kept > 0 && (
        <Disclosure summary={`${plural(kept, 'message')} as in the previous request`}>
          <WholeRequest
            chat={chat}
            span={span}
            label="Earlier messages"
            show={({ messages }) => spell(messages.slice(0, kept))}
          />
        </Disclosure>
      )}
      <Part title={kept > 0 ? 'New since the previous request' : 'What the model saw'} text={spell(added)} />
      <Part
        title="Reply"
        text={
          reply
            ? [reply.reasoning, reply.text, ...reply.calls.map(({ name, args }) => `${name} ${JSON.stringify(args)}`)]
                .filter(Boolean)
                .join('\n\n')
            : output
        }
      />
      <Disclosure summary="The exact request">
        <WholeRequest
          chat={chat}
          span={span}
          label="The exact request"
          show={(request) => JSON.stringify(request, null, 2)}
        />
      </Disclosure>
      {raw && (
        <Disclosure summary="The raw reply">
          <Log label="The raw reply" text={JSON.stringify(raw, null, 2)} />
        </Disclosure>
      )}
    </>
  );
}

type WholeRequestProps = { chat: string; span: number; label: string; show(request: WireRequest): string };

/** A whole request can be as large as the model's window, so it is fetched only when it is opened. */
function WholeRequest({ chat, span, label, show }: WholeRequestProps): ReactNode {
  const { data, error } = useRequest('trace/request', { chat, span });
  return (
    <>
      <ErrorNote error={error} />
      {data?.exact === false && <Callout tone="warn">The log’s copy differs from the request that was sent.</Callout>}
      {data && <Log label={label} text={show(data.request)} />}
    </>
  );
}

function spell(messages: WireMessage[]): string {
  const callsOf = (message: WireMessage): string[] =>
    message.role === 'assistant'
      ? (message.tool_calls ?? []).map((call) => `${call.function.name} ${call.function.arguments}`)
      : [];
  return messages
    .map((message) => [`[${message.role}]`, contentText(message), ...callsOf(message)].filter(Boolean).join('\n'))
    .join('\n\n');
}

function Part({ title, text }: { title: string; text: string }): ReactNode {
  return (
    <>
      <p className="small muted">{title}</p>
      <Log label={title} text={text || '(nothing)'} />
    </>
  );
}

type RerunDialogProps = { chat: string; span: Span; request: string; onClose(): void };

function RerunDialog({ chat, span, request, onClose }: RerunDialogProps): ReactNode {
  const [text = request, setText] = useTypedText(chatKey(chat, `rerun ${span.id}`));

  async function start(fields: Fields): Promise<void> {
    const fork = await call('trace/rerun', {
      chat,
      span: span.id,
      text: text === request ? undefined : text,
      model: fields.text('model') ?? '',
      baseUrl: fields.text('server') ?? '',
    });
    setText(undefined);
    openChat(fork);
  }

  return (
    <FormDialog
      title="Run again from here"
      action="Run again"
      disabled={text.trim() === ''}
      onClose={onClose}
      onSubmit={start}
    >
      <p className="muted">
        A new chat goes on from the model call “{visibleLine(span.name)}”, on a private copy of the files as they were
        just before it.
      </p>
      <Field label="Request">
        <TextArea value={text} onChange={setText} />
      </Field>
      <InputField label="Model" hint="Empty uses the chosen model." name="model" />
      <InputField
        label="Server"
        hint="Empty uses the chosen server."
        name="server"
        placeholder="http://localhost:8000/v1"
      />
    </FormDialog>
  );
}
