import './review.css';
import type { ReactNode } from 'react';
import type { Finding } from '../../../protocol/checks.ts';
import { keyOf } from '../../../view/findings.ts';
import { FileLink } from '../markdown/file-link.tsx';

type Props<One> = { findings: One[]; aside(finding: One, number: number): ReactNode };

/** The reviewer's findings, in the order that the model is given them. */
export function FindingList<One extends Finding & { state?: string }>({ findings, aside }: Props<One>): ReactNode {
  return (
    <ol className="plain-list stack">
      {findings.map((finding, index) => (
        <li key={keyOf(finding)} className="finding breakable" data-state={finding.state}>
          <div className="row wrap">
            <span className="finding-place">
              <span className="muted">{index + 1}.</span> <FileLink path={finding.path} line={finding.line} />
            </span>
            {aside(finding, index + 1)}
          </div>
          <p>{finding.text}</p>
        </li>
      ))}
    </ol>
  );
}
