import './evals.css';
import { ArrowLeft, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button, openDialog, Screen } from '../../kit/index.ts';
import { showRuns, useNavigation } from '../../state/navigation.ts';
import { ComparisonView } from './comparison-view.tsx';
import { RunList } from './run-list.tsx';
import { RunView } from './run-view.tsx';
import { StartDialog } from './start-dialog.tsx';

export function EvalsScreen(): ReactNode {
  const section = useNavigation(({ route }) => (route.screen === 'evals' ? route.section : undefined));
  const [first, second] = section?.split('+') ?? [];
  const actions = (
    <>
      {first && (
        <Button variant="ghost" icon={ArrowLeft} onClick={() => showRuns()}>
          All runs
        </Button>
      )}
      <Button variant="primary" icon={Play} onClick={() => openDialog((close) => <StartDialog close={close} />)}>
        New run
      </Button>
    </>
  );
  return (
    <Screen title="Evals" actions={actions}>
      {!first && <RunList />}
      {first && !second && <RunView key={first} id={first} />}
      {first && second && <ComparisonView first={first} second={second} />}
    </Screen>
  );
}
