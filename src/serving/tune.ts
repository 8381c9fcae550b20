/** Tries a server's speed settings one at a time, and finds those that win on this machine. */
import { messageOf, Problem } from '../protocol/problem.ts';
import type { ManagedChoice, SelfTest } from '../protocol/serving.ts';
import {
  type Picks,
  type SpeedInUse,
  type Speeds,
  type Trial,
  type Tuning,
  Workload,
  workloadTitles,
} from '../protocol/speed.ts';
import type { Backend, Launch, Running } from './backend.ts';
import { selfTest } from './self-test.ts';
import { measure, type Size, sizeFor } from './workload.ts';

/** A newly started server. */
type Candidate = {
  speed: SpeedInUse;
  test(): Promise<SelfTest>;
  time(size: Size, onStep: (workload: Workload) => void): Promise<Speeds>;
};

type Trying = {
  picks: Picks;
  /** Those of the last tuning. What it had no time for goes first now. */
  lastTrials?: Trial[];
  /** Only the `current` settings may come up with less than was asked for. The signal ends tests and timings too. */
  start(picks: Picks, signal: AbortSignal, current: boolean): Promise<Candidate>;
  signal: AbortSignal;
  onProgress(label: string, share: number): void;
  seconds?: number;
};

/** Two runs can agree by luck, so a smaller gain never counts. */
const LEAST_GAIN = 0.05;

const logRatios = (a: Speeds, b: Speeds): number[] => Workload.options.map((name) => Math.log(a[name] / b[name]));
const meanOf = (values: number[]): number => values.reduce((sum, value) => sum + value) / values.length;
/** Each kind of work counts alike. */
const ratioOf = (a: Speeds, b: Speeds): number => Math.exp(meanOf(logRatios(a, b)));
const between = (a: Speeds, b: Speeds): Speeds =>
  Object.fromEntries(Workload.options.map((name) => [name, Math.sqrt(a[name] * b[name])])) as Speeds;

function passesAsBefore(now: SelfTest, before: SelfTest): boolean {
  const passed = ({ checks }: SelfTest): string[] =>
    checks.flatMap(({ name, outcome }) => (outcome === 'passed' ? name : []));
  return passed(before).every((name) => passed(now).includes(name));
}

/** Leaves no server running. */
export async function tuneServer(
  choice: ManagedChoice,
  backend: Backend<ManagedChoice>,
  launch: Launch,
  lastTrials?: Trial[],
): Promise<Tuning> {
  let server: Running | undefined;
  let share = 0;
  const onProgress = (label: string, now = share): void => {
    share = now;
    launch.onProgress({ phase: 'tuning', label, share });
  };
  async function start(picks: Picks, signal: AbortSignal, current: boolean): Promise<Candidate> {
    await backend.stop(choice);
    await server?.release();
    const trial = { picks, signal, keep: false, trial: true, exactly: !current };
    const started = await backend.start(choice, { ...launch, ...trial, onProgress: ({ label }) => onProgress(label) });
    server = started;
    const endpoint = { baseUrl: started.baseUrl, apiKey: launch.key };
    return {
      speed: started.speed,
      test: () => selfTest(endpoint, signal),
      time: (size, onStep) => measure(endpoint, size, signal, onStep),
    };
  }
  try {
    return await tune({ picks: launch.picks ?? {}, lastTrials, start, signal: launch.signal, onProgress });
  } finally {
    await backend.stop(choice);
    await server?.release();
  }
}

/** It stores nothing, so whatever ends it early leaves the earlier settings. */
export async function tune({
  picks: earlier,
  lastTrials = [],
  start,
  signal,
  onProgress,
  seconds = 600,
}: Trying): Promise<Tuning> {
  const first = await start(earlier, signal, true);
  // The last run's order is kept among those, so that run after run goes round them all.
  const waiting = lastTrials.flatMap(({ label, outcome }) => (outcome === 'untried' ? label : []));
  const turnOf = (label: string): number => (waiting.includes(label) ? waiting.indexOf(label) : waiting.length);
  const others = first.speed.others.toSorted((a, b) => turnOf(a.label) - turnOf(b.label));
  if (others.length === 0)
    throw new Problem('There is nothing to tune: this model’s own flags decide every speed setting.');
  // The clock starts here, because the first start may have had to download.
  const began = Date.now();
  const late = AbortSignal.timeout(seconds * 1_000);
  const inTime = AbortSignal.any([signal, late]);
  const trials: Trial[] = [];
  let runs = 0;
  const show = (label: string): void =>
    onProgress(
      label,
      Math.min(
        1,
        Math.max((Date.now() - began) / seconds / 1_000, (Math.min(runs, 2) + trials.length) / (others.length + 2)),
      ),
    );

  show('Testing the model');
  const tested = await first.test();
  const size = sizeFor(tested);
  async function timed(server: Candidate, label: string): Promise<Speeds> {
    const speeds = await server.time(size, (workload) =>
      show(`Timing ${label}: ${workloadTitles[workload].toLowerCase()}`),
    );
    runs++;
    return speeds;
  }
  const once = await timed(first, 'the present settings');
  const secondBegan = Date.now();
  const twice = await timed(await start(first.speed.picks, signal, false), 'them again, for the noise');
  const runMs = Date.now() - secondBegan;
  const noise = Math.max(LEAST_GAIN, Math.expm1(Math.sqrt(meanOf(logRatios(once, twice).map((each) => each ** 2)))));
  const before = between(once, twice);
  let best = { picks: first.speed.picks, speeds: before };
  const changed: Picks = {};

  /** A winner has to win a second time, on a new server. */
  async function attempt({ setting, option, label }: SpeedInUse['others'][number]): Promise<Trial> {
    const picks = { ...best.picks, [setting]: option };
    const speeds = await timed(await start(picks, inTime, false), label);
    const lost = (ratio: number): Trial | undefined =>
      ratio > 1 + noise ? undefined : { label, outcome: ratio < 1 / (1 + noise) ? 'slower' : 'level', ratio };
    const loss = lost(ratioOf(speeds, best.speeds));
    if (loss) return loss;
    const server = await start(picks, inTime, false);
    const again = await timed(server, `${label} again`);
    const secondLoss = lost(ratioOf(again, best.speeds));
    if (secondLoss) return secondLoss;
    const ratio = ratioOf(between(speeds, again), best.speeds);
    show(`Testing the model with ${label}`);
    if (!passesAsBefore(await server.test(), tested)) return { label, outcome: 'self-test', ratio };
    best = { picks, speeds: between(speeds, again) };
    changed[setting] = option;
    return { label, outcome: 'kept', ratio };
  }

  for (const other of others) {
    const untried: Trial = { label: other.label, outcome: 'untried' };
    const failed = (error: unknown): Trial => {
      signal.throwIfAborted();
      if (late.aborted) return untried;
      if (!(error instanceof Problem)) throw error;
      return { label: other.label, outcome: 'failed', why: messageOf(error) };
    };
    const hasTime = Date.now() + runMs < began + seconds * 1_000;
    trials.push(hasTime ? await attempt(other).catch(failed) : untried);
  }
  return { picks: { ...earlier, ...changed }, before, after: best.speeds, noise, trials };
}
