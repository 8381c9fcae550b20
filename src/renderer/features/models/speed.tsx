import { Gauge } from 'lucide-react';
import { lazy, type ReactNode, Suspense } from 'react';
import type { ServingStatus } from '../../../protocol/serving.ts';
import { speedText, trialText, tuningVerdict } from '../../../protocol/speed.ts';
import { call } from '../../connection/index.ts';
import { attempt, Button, Callout, confirm, Section } from '../../kit/index.ts';
import { removeWithUndo } from '../../state/undo.tsx';

const SpeedChart = lazy(() => import('./speed-chart.tsx'));

async function tune(): Promise<void> {
  const body =
    'Junior restarts the model with a few settings and times each, for up to ten minutes. Tasks wait meanwhile. Close other heavy programs first.';
  if (await confirm({ title: 'Tune the model?', body, action: 'Tune' })) await call('models/tune', {});
}

function reset(): Promise<void> {
  return removeWithUndo({
    title: 'Reset the tuning?',
    body: 'From its next start, this model runs with Junior’s usual speed settings.',
    action: 'Reset',
    run: () => call('models/untune', {}),
    done: 'Reset the tuning.',
    undo: (id) => call('models/undo', { id }),
  });
}

export function SpeedSection({ status: { now, speed, tuning } }: { status: ServingStatus }): ReactNode {
  const actions = (
    <>
      {tuning && <Button onClick={reset}>Reset…</Button>}
      <Button icon={Gauge} disabled={now.state !== 'ready'} onClick={() => attempt(tune())}>
        Tune…
      </Button>
    </>
  );
  const idle = now.state.startsWith('starting') ? undefined : 'Start the model to tune it.';
  return (
    <Section title="Speed" description={now.state === 'ready' ? speed && speedText(speed) : idle} actions={actions}>
      {speed?.note && <Callout tone="warn">{speed.note}</Callout>}
      {tuning && (
        <>
          <Suspense>
            <SpeedChart tuning={tuning} />
          </Suspense>
          <p>{tuningVerdict(tuning)}</p>
          <ul className="plain-list muted" aria-label="Settings tried">
            {tuning.trials.map((trial) => (
              <li key={trial.label}>{trialText(trial)}</li>
            ))}
          </ul>
        </>
      )}
    </Section>
  );
}
