import { useState } from 'react';

export type Action = {
  /** Never rejects: a failure lands in `error`. Resolves to whether the work succeeded. */
  run(work: () => Promise<unknown>): Promise<boolean>;
  busy: boolean;
  error: unknown;
  dismiss(): void;
};

/** The state of a button or form that asks the engine for something and shows its refusal in place. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  async function run(work: () => Promise<unknown>): Promise<boolean> {
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
      return true;
    } catch (error) {
      setState({ busy: false, error });
      return false;
    }
  }
  return { run, busy: state.busy, error: state.error, dismiss: () => setState({ busy: false }) };
}
