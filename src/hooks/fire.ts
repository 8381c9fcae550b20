/** Runs the trusted hooks of one moment, and puts their runs and what they did to the folder on record. */
import { outputBytes } from '../agent/context.ts';
import { notice, noticeOnce, withSnapshot } from '../engine/recording.ts';
import type { Fact, Observed } from '../engine/run.ts';
import { commandText, type Hook, type HookConfig } from './config.ts';
import { type Moment, type Payload, payloadFor, type Session } from './payload.ts';
import { type Consents, type Launcher, launchersFor } from './placing.ts';
import { mergeOutcomes, type Outcome, runHook } from './run.ts';
import { hooksInForce, type Inspected, openTrust, type Trust } from './trust.ts';

type Hooks = HookConfig & { trust: Trust; root: string };

/** What a task keeps of its hooks. `read` holds for one run, which its signal stands for. */
export type TaskHooks = {
  background: Background;
  consents: Consents;
  read?: { signal: AbortSignal; stamp: string; hooks: Hooks };
};

/**
 * The files are read from the granted folder, again each time that a person has acted or given trust. So the agent cannot switch a
 * guard off by removing it, in the folder or in a private copy.
 */
export async function hooksOf(run: Observed, task: TaskHooks): Promise<Hooks> {
  const { folder } = run.place.grant;
  const { root } = run.place.workspace;
  const { records } = run.services.store;
  const trust = openTrust(records, { folder, root });
  const stamp = trust.stamp();
  if (task.read?.signal === run.signal && task.read.stamp === stamp) return task.read.hooks;
  const hooks = { ...(await hooksInForce({ folder, records })), trust, root };
  task.read = { signal: run.signal, stamp, hooks };
  announce(run, hooks);
  return hooks;
}

function trustedOf(run: Observed, trust: Trust, hooks: Hook[]): Inspected[] {
  const inspected = hooks.map(trust.inspect);
  const skipped = inspected
    .filter(({ hook, view }) => view.trust !== 'trusted' && run.isFirstTime(hook.slot))
    .map(({ view }) => {
      const changed = view.files.filter((file) => file.changed).map((file) => file.path);
      const why = view.trust === 'untrusted' ? 'not trusted' : `${changed.join(', ') || 'it'} changed`;
      return `${view.event} in ${view.source} (${why})`;
    });
  if (skipped.length > 0) {
    notice(run, `Skipped hooks: ${skipped.join('; ')}. Trust them under Harness.`, 'Or run "junior trust".');
    run.services.publish({ notice: 'changed', topic: 'harness' });
  }
  return inspected.filter(({ view }) => view.trust === 'trusted');
}

/** Says in one notice which hooks are skipped. A mistake is told in each task, and the rest only in a chat's first. */
function announce(run: Observed, { hooks, leftOut, trust }: Hooks): void {
  trustedOf(run, trust, hooks);
  const told = leftOut.filter(({ mistake }) => mistake || run.chat.state.finished.length === 0);
  const text = ['Hooks not run:', ...new Set(told.map(({ source, why }) => `${source}: ${why}`))].join('\n');
  if (told.length > 0) noticeOnce(run, text);
}

function sessionOf({ chat }: Observed): Session {
  const { task, model } = chat.working;
  const editing = task.request.approvals === 'writes' ? 'default' : 'acceptEdits';
  return {
    chat: chat.id,
    task: String(task.request.id),
    model: model.name,
    permissionMode: task.role === 'planner' ? 'plan' : editing,
  };
}

async function runDue(
  run: Observed,
  { hooks, trust, root }: Hooks,
  task: TaskHooks,
  moment: Moment,
): Promise<Outcome[]> {
  const session = sessionOf(run);
  const payloadOf = ({ definition }: Hook): Payload | undefined => payloadFor(definition, moment, session, root);
  // Trust comes first: even a matcher, being a regular expression, can be written to run for hours.
  const due = hooks.filter((hook) => trust.knows(hook) && payloadOf(hook));
  const trusted = trustedOf(run, trust, due);
  const ended = new AbortController();
  const launchers =
    trusted.length > 0 ? await launchersFor(run, trusted, task.consents, ended.signal) : new Map<Inspected, Launcher>();
  const missed = [
    ...due.filter((hook) => !trusted.some((it) => it.hook === hook)).map((hook) => miss(hook, CHANGED)),
    ...trusted.filter((it) => !launchers.has(it)).map(({ hook }) => miss(hook, NOT_ALLOWED)),
  ];
  if (launchers.size < trusted.length) noticeOnce(run, `Skipped a ${moment.event} hook. ${NOT_ALLOWED}`);
  if (launchers.size === 0) return missed;

  async function start(inspected: Inspected, signal: AbortSignal): Promise<Outcome> {
    const { hook, view } = inspected;
    const [payload, launch] = [payloadOf(hook), launchers.get(inspected)];
    // Asked again, because the snapshot took time in which a script could change.
    if (!payload || !launch || trust.inspect(hook).view.fingerprint !== view.fingerprint) return miss(hook, CHANGED);
    return runHook({ ...inspected, payload }, { launch, signal, outputBytes: outputBytes(run.chat.working) });
  }

  // With no sandbox nothing sees what a hook writes later, so all are waited for.
  const unseen = !(await run.place.shell.sandbox()).available;
  const awaited = [...launchers.keys()].filter(({ hook }) => unseen || !hook.definition.background);
  return withSnapshot(run, unseen, async () => {
    run.show({
      doing: 'checking',
      label: awaited.find(({ hook }) => hook.label)?.hook.label ?? `${moment.event} hook`,
    });
    for (const inspected of [...launchers.keys()].filter((it) => !awaited.includes(it))) {
      await task.background.start(run.signal, (signal) => start(inspected, signal));
    }
    // All must have ended, also after Stop, before the closing snapshot.
    const running = awaited.map((inspected) => start(inspected, run.signal));
    await Promise.allSettled(running);
    ended.abort();
    // One that runs outside cannot write in the project, so a change there is somebody else's.
    for (const inspected of awaited) if (!inspected.view.outside) trust.acceptRecords(inspected);
    return [...missed, ...(await Promise.all(running))];
  });
}

const CHANGED = 'A file that it names has changed since you trusted it.';
const NOT_ALLOWED = 'There is no sandbox here, and nobody allowed it to run without one.';

/** A verdict that did not come must not pass for a yes. Only a Stop hook's absence leaves no other trace. */
function miss({ definition, source }: Hook, why: string): Outcome {
  const { event, background } = definition;
  if (background) return { runs: [] };
  const run = {
    event,
    command: commandText(definition),
    source,
    status: 'failed',
    output: `Not run. ${why}`,
    ms: 0,
  } as const;
  const missed = `The ${event} hook in ${source} could not run. ${why}`;
  return { missed, block: definition.failsClosed && missed, runs: event === 'Stop' ? [run] : [] };
}

/** Without a moment, it only collects what background hooks have answered. */
export async function fire(run: Observed, task: TaskHooks, moment?: Moment): Promise<Outcome> {
  const hooks = await hooksOf(run, task);
  if (!hooks.hooks.length) return { runs: [] };
  const outcomes = moment ? await runDue(run, hooks, task, moment) : [];
  const outcome = mergeOutcomes([...outcomes, ...task.background.takeFinished()], outputBytes(run.chat.working));
  run.chat.append(...outcome.runs.map((it): Fact => ({ type: 'hook.ran', run: it })));
  if (outcome.hindered) noticeOnce(run, outcome.hindered);
  if (outcome.warning) notice(run, `A hook says: ${outcome.warning}`);
  return outcome;
}

const AT_ONCE = 8;

type Job = { stop: AbortController; done: Promise<void>; outcome?: Outcome };

/** Hooks marked `async`. The task does not wait for them until it ends, and hears their answers at later moments. */
type Background = {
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
