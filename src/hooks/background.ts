/** Hooks marked `async`. The task does not wait for them until it ends, and hears their answers at later moments. */
import type { Outcome } from './run.ts';

const AT_ONCE = 8;

type Job = { stop: AbortController; done: Promise<void>; outcome?: Outcome };

export type Background = {
  start(signal: AbortSignal, work: (signal: AbortSignal) => Promise<Outcome>): Promise<void>;
  wait(signal: AbortSignal): Promise<void>;
  /** The answers that have come in since the last call. */
  takeFinished(): Outcome[];
};

export function openBackground(): Background {
  let jobs: Job[] = [];

  async function wait(signal: AbortSignal): Promise<void> {
    // A job may have begun before an approval, under a signal that nothing will abort now.
    const stop = (): void => {
      for (const job of jobs) job.stop.abort();
    };
    signal.addEventListener('abort', stop);
    await Promise.all(jobs.map((job) => job.done));
    signal.removeEventListener('abort', stop);
  }

  return {
    wait,
    async start(signal, work) {
      if (jobs.filter((job) => !job.outcome).length >= AT_ONCE) await wait(signal);
      const stop = new AbortController();
      const job: Job = {
        stop,
        done: work(AbortSignal.any([signal, stop.signal]))
          // It fails only by being stopped.
          .catch((): Outcome => ({ runs: [] }))
          .then((outcome) => {
            job.outcome = outcome;
          }),
      };
      jobs.push(job);
    },
    takeFinished() {
      const finished = jobs.flatMap((job) => job.outcome ?? []);
      jobs = jobs.filter((job) => !job.outcome);
      return finished;
    },
  };
}
