/** Commands that stay up in the background, such as a dev server. */
import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Job } from '../../protocol/outside-servers.ts';
import { messageOf, Problem } from '../../protocol/problem.ts';
import { capture } from './run.ts';

type JobRun<Result> = (o: {
  signal: AbortSignal;
  onOutput(text: string): void;
  onPort(port: number): void;
}) => Promise<Result>;

/** A job that is up, with the file that its output goes on to; or the result of one that ended at once. */
export type Started<Result> = { job: Job; output: string; logFile: string } | { ended: Result };

export type Jobs = {
  start<Result extends { exitCode: number | null }>(
    command: string,
    run: JobRun<Result>,
    o: { folder: string; cwd?: string; discard?: boolean; signal?: AbortSignal; onOutput?(text: string): void },
  ): Promise<Started<Result>>;
  list(): Job[];
  log(id: string): string;
  /** A job that has ended already is forgotten. */
  stop(id: string): Promise<void>;
  /** Stops and forgets the jobs that fit, by default all. */
  clear(fits?: (job: Job) => boolean): Promise<void>;
};

const MOST_RUNNING = 8;
/** How long a job is watched for an early failure, unless it opens a port sooner. */
const SETTLE_MS = 3_000;
const LOG_CHARS = 100_000;
const LOG_FILE_BYTES = 20_000_000;

export function openJobs(changed: () => void): Jobs {
  const entries = new Map<string, { job: Job; cwd?: string; log(): string; stop(): Promise<void> }>();
  const list = (): Job[] => [...entries.values()].map(({ job }) => ({ ...job }));
  const remove = async (id: string): Promise<void> => {
    await entries.get(id)?.stop();
    entries.delete(id);
    changed();
  };

  return {
    async start(command, run, { folder, cwd, discard = false, signal, onOutput }) {
      const same = [...entries.values()].find((entry) => entry.job.command === command && entry.cwd === cwd);
      if (same?.job.running && discard && !same.job.discard)
        throw new Problem(`That command is running already, as job ${same.job.id}.`);
      if (same) await remove(same.job.id);
      if (list().filter((job) => job.running).length >= MOST_RUNNING) {
        throw new Problem(`${MOST_RUNNING} background jobs are running already. Stop one first.`);
      }
      const job: Job = { id: randomUUID().slice(0, 8), command, running: true, ports: [], discard };
      const logFile = join(folder, `job-${job.id}.log`);
      // A log that cannot be written must not end the job.
      const file = createWriteStream(logFile, { flags: 'wx' }).on('error', () => {});
      const kept = capture(LOG_CHARS);
      const stopper = new AbortController();
      const settled = Promise.withResolvers<undefined>();
      let watching = true;

      const record = (text: string): void => {
        kept.add(text);
        if (file.bytesWritten + file.writableLength < LOG_FILE_BYTES) file.write(text);
        if (watching) onOutput?.(text);
      };
      const onPort = (port: number): void => {
        job.ports = [...job.ports, port];
        settled.resolve(undefined);
        changed();
      };
      const result = run({ signal: stopper.signal, onOutput: record, onPort });
      const over = result
        .then(
          ({ exitCode }) => record(`\n[Exited with code ${exitCode}]\n`),
          (error) => record(`\n[${stopper.signal.aborted ? 'Stopped' : messageOf(error)}]\n`),
        )
        .then(() => {
          Object.assign(job, { running: false, ports: [] });
          file.end();
          changed();
        });
      const log = (): string => stripVTControlCharacters(kept.text());
      const abort = (): void => stopper.abort(new Problem('The job was stopped.'));
      const stop = (): Promise<void> => {
        abort();
        return over;
      };
      entries.set(job.id, { job, cwd, log, stop });
      changed();

      const timer = setTimeout(settled.resolve, SETTLE_MS);
      signal?.addEventListener('abort', abort);
      if (signal?.aborted) abort();
      try {
        const ended = await Promise.race([result, settled.promise]);
        if (!ended) return { job: { ...job }, output: log(), logFile };
        await remove(job.id);
        return { ended };
      } finally {
        watching = false;
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
      }
    },
    list,
    log: (id) => entries.get(id)?.log() ?? '',
    stop: async (id) => (entries.get(id)?.job.running ? entries.get(id)?.stop() : remove(id)),
    async clear(fits = () => true) {
      await Promise.all(
        list()
          .filter(fits)
          .map(({ id }) => remove(id)),
      );
    },
  };
}
