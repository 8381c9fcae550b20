/** Hooks marked `async`. The task does not wait for them until it ends, and hears their answers at later moments. */

import type { Run } from '../engine/run.ts';
import type { Outcome } from './run.ts';

const AT_ONCE = 8;

type Job = { stop: AbortController; done: Promise<void>; outcome?: Outcome };

const jobsByTask = new WeakMap<Run['hub'], Job[]>();
const jobsOf = ({ hub }: Run): Job[] => jobsByTask.get(hub) ?? [];

export async function awaitBackground(run: Run): Promise<void> {
  const jobs = jobsOf(run);
  // A job may have begun before an approval, under a signal that nothing will abort now.
  const stop = (): void => {
    for (const job of jobs) job.stop.abort();
  };
  run.signal.addEventListener('abort', stop);
  await Promise.all(jobs.map((job) => job.done));
  run.signal.removeEventListener('abort', stop);
}

export async function startInBackground(run: Run, work: (signal: AbortSignal) => Promise<Outcome>): Promise<void> {
  if (jobsOf(run).filter((job) => !job.outcome).length >= AT_ONCE) await awaitBackground(run);
  const stop = new AbortController();
  const job: Job = {
    stop,
    done: work(AbortSignal.any([run.signal, stop.signal]))
      // It fails only by being stopped.
      .catch((): Outcome => ({ runs: [] }))
      .then((outcome) => {
        job.outcome = outcome;
      }),
  };
  jobsByTask.set(run.hub, [...jobsOf(run), job]);
}

/** The answers that have come in since the last call. */
export function takeFinished(run: Run): Outcome[] {
  const jobs = jobsOf(run);
  jobsByTask.set(
    run.hub,
    jobs.filter((job) => !job.outcome),
  );
  return jobs.flatMap((job) => job.outcome ?? []);
}
