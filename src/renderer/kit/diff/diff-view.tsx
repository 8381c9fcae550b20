import './diff.css';
import { ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { FileDiff } from '../../../protocol/files.ts';
import type { ReviewedFile } from '../../../protocol/review.ts';
import { visibleLine } from '../../../protocol/visible.ts';
import { useRequest } from '../../connection/index.ts';
import { Badge, Loading } from '../status.tsx';
import { DiffBody, type DiffOptions } from './diff-body.tsx';

type FrameOptions = { actions?: ReactNode; defaultOpen?: boolean };
type FrameProps = FrameOptions & { file: FileDiff | ReviewedFile; children: ReactNode };
type ChangeProps = DiffOptions & { change: ReviewedFile };

export function DiffStat({ added, removed }: { added: number; removed: number }): ReactNode {
  return (
    <span className="diff-stat">
      {added > 0 && <span className="good">+{added}</span>} {removed > 0 && <span className="bad">−{removed}</span>}
    </span>
  );
}

function Frame({ file, actions, defaultOpen = true, children }: FrameProps): ReactNode {
  const [open, setOpen] = useState(defaultOpen);
  const binary = 'note' in file && file.note !== undefined;
  return (
    <figure className="diff framed" aria-label={`Changes to ${file.path}`}>
      <div className="diff-head row">
        <button type="button" className="disclosure-summary grow" aria-expanded={open} onClick={() => setOpen(!open)}>
          <ChevronRight />
          <span className="diff-path plain-text mono truncate" title={file.path}>
            <bdi dir="ltr">{visibleLine(file.path)}</bdi>
          </span>
          {!binary && file.before === null && <Badge tone="good">new</Badge>}
          {!binary && file.after === null && <Badge tone="bad">deleted</Badge>}
          <DiffStat added={file.added} removed={file.removed} />
        </button>
        {actions}
      </div>
      {open && 'from' in file && file.from && <p className="diff-note muted">Renamed from {visibleLine(file.from)}</p>}
      {open && children}
    </figure>
  );
}

/** The difference between two texts, highlighted to the word. */
export function DiffView({ diff }: { diff: FileDiff }): ReactNode {
  return (
    <Frame file={diff}>
      <DiffBody diff={diff} />
    </Frame>
  );
}

/** The same for an entry of the change journal, whose texts are fetched once it is open. */
export function ChangeDiff({ change, actions, defaultOpen, ...options }: ChangeProps & FrameOptions): ReactNode {
  return (
    <Frame file={change} actions={actions} defaultOpen={defaultOpen}>
      <FetchedBody change={change} {...options} />
    </Frame>
  );
}

function FetchedBody({ change, ...options }: ChangeProps): ReactNode {
  const { data, error } = useRequest('change/diff', { change });
  return data ? <DiffBody diff={data} {...options} /> : <Loading error={error} />;
}
