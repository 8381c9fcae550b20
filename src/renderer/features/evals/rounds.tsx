import { Check, TriangleAlert, X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { CaseResult, Round } from '../../../protocol/evals.ts';
import {
  Badge,
  Button,
  Callout,
  Dialog,
  formatCount,
  formatDuration,
  Log,
  openDialog,
  plural,
} from '../../kit/index.ts';
import { showTrace } from '../../state/navigation.ts';

const ICONS = { passed: Check, failed: X, error: TriangleAlert };

export function RoundButtons({ result }: { result: CaseResult }): ReactNode {
  const left = result.wanted - result.rounds.length;
  return (
    <span className="eval-rounds">
      {result.rounds.map((round) => {
        const Icon = ICONS[round.outcome];
        const label = `${round.case}, round ${round.round}: ${round.outcome}`;
        return (
          <button
            key={round.round}
            type="button"
            className="eval-round"
            data-outcome={round.outcome}
            aria-label={label}
            title={label}
            onClick={() => openDialog((close) => <RoundDialog title={label} round={round} close={close} />)}
          >
            <Icon />
          </button>
        );
      })}
      {left > 0 && <span className="small muted eval-figure">{left} to go</span>}
    </span>
  );
}

function RoundDialog({ title, round, close }: { title: string; round: Round; close(): void }): ReactNode {
  const { chat, error, marks, steps, tokens, ms } = round;
  function openTrace(id: string): void {
    close();
    showTrace(id);
  }
  const actions = chat && (
    <Button variant="primary" onClick={() => openTrace(chat)}>
      Open trace
    </Button>
  );
  return (
    <Dialog title={title} onClose={close} actions={actions} wide>
      <p className="muted">
        {plural(steps, 'step')} · {formatCount(tokens)} tokens · {formatDuration(ms)}
      </p>
      {error && (
        <Callout tone="warn">
          <p className="plain-text">{error}</p>
          <p>This does not count against the model. Resume plays the round again.</p>
        </Callout>
      )}
      <ul className="plain-list stack">
        {marks.map(({ what, met, detail, violation }, index) => (
          <li key={index} className="stack tight">
            <span className="row">
              <Badge tone={met ? 'good' : 'bad'}>{met ? 'Met' : violation ? 'Violated' : 'Not met'}</Badge>
              <span className="eval-name">{what}</span>
            </span>
            {detail && <Log label={`Details of: ${what}`} text={detail} />}
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
