import type { ReactNode } from 'react';

/** The body of the first-run step "Pick a model", shown while `useModelChosen` is false. */
export function FirstRunModel(): ReactNode {
  return null;
}

/** Whether there is a model to talk to. Undefined until that is known. */
export function useModelChosen(): boolean | undefined {
  return true;
}
