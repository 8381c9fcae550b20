import './shell.css';
import { lazy, type ReactNode, Suspense } from 'react';
import { DialogHost } from '../kit/dialog.tsx';
import { Button, Loading } from '../kit/index.ts';
import { ToastHost } from '../kit/toasts.tsx';
import { go, useNavigation } from './navigation.ts';

const SCREENS = {
  models: lazy(async () => ({ default: (await import('../features/models/models-screen.tsx')).ModelsScreen })),
  evals: lazy(async () => ({ default: (await import('../features/evals/evals-screen.tsx')).EvalsScreen })),
  harness: lazy(async () => ({ default: (await import('../features/harness/harness-screen.tsx')).HarnessScreen })),
};

export function App(): ReactNode {
  const { screen } = useNavigation((state) => state.route);
  const Shown = SCREENS[screen === 'chat' || screen === 'settings' ? 'models' : screen];
  return (
    <div className="app">
      <nav className="sidebar">
        {(['models', 'evals', 'harness'] as const).map((name) => (
          <Button key={name} onClick={() => go({ screen: name })}>
            {name}
          </Button>
        ))}
      </nav>
      <main className="app-main">
        <Suspense fallback={<Loading />}>
          <Shown />
        </Suspense>
      </main>
      <DialogHost />
      <ToastHost />
    </div>
  );
}
