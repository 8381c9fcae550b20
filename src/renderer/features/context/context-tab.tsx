import './context.css';
import { Layers } from 'lucide-react';
import type { CSSProperties, ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { useRequest } from '../../connection/index.ts';
import { Empty, formatCount, Loading, Table } from '../../kit/index.ts';

/** Each part takes the next hue round the wheel from the accent. */
function swatch(index: number): CSSProperties {
  return { background: `oklch(0.66 0.13 ${275 + index * 67})` };
}

export function ContextTab({ chat }: { chat: ChatView }): ReactNode {
  const { data, error } = useRequest('chat/context', { chat: chat.id });
  if (!data) return <Loading error={error} />;
  const parts = data.parts.filter(({ tokens }) => tokens > 0).map((part, index) => ({ ...part, style: swatch(index) }));
  if (parts.length === 0 || data.limit === 0) {
    return (
      <Empty icon={Layers} title="The context is empty">
        Send a message, and this shows what fills the model’s window.
      </Empty>
    );
  }
  const used = parts.reduce((sum, { tokens }) => sum + tokens, 0);
  const share = (tokens: number): string => `${((tokens / data.limit) * 100).toFixed(1)}%`;
  return (
    <div className="stack">
      <p className="row">
        <strong className="grow">
          {formatCount(used)} of {formatCount(data.limit)} tokens
        </strong>
        <span className="muted">{formatCount(Math.max(0, data.limit - used))} free</span>
      </p>
      <div className="context-bar">
        {parts.map(({ label, tokens, style }) => (
          <span key={label} title={label} style={{ ...style, width: share(tokens) }} />
        ))}
      </div>
      <Table
        label="What fills the context"
        rows={parts}
        columns={[
          {
            title: 'Part',
            cell: ({ label, style }) => (
              <span className="row verbatim">
                <span className="dot" style={style} />
                {label}
              </span>
            ),
          },
          { title: 'Tokens', end: true, cell: ({ tokens }) => tokens.toLocaleString('en') },
          { title: 'Share', end: true, cell: ({ tokens }) => share(tokens).replace(/^0\.0%/, '<0.1%') },
        ]}
      />
      <p className="small muted">
        The counts are estimates. As the window nears its limit, Junior folds older work into a summary, and keeps your
        request, your corrections and the plan word for word.
      </p>
    </div>
  );
}
