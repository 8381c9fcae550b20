import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { notice, noticeOnce } from '../engine/recording.ts';
import type { Observed, Verdict } from '../engine/run.ts';
import { SENSORS_PATH, type Sensor } from '../protocol/checks.ts';
import { amend, recordOf, saveSensors } from './records.ts';

const NO_SANDBOX = 'This machine has no sandbox, so checks that you accept will run with all your rights.';

export const HOW_TO_ACCEPT = 'To have tasks run them, use "junior check --accept".';

/** The detectors load on first use, which most tasks never reach. */
async function detected(run: Observed, folder: string): Promise<Sensor[]> {
  const { detect } = await import('./detect/index.ts');
  const { sensors, problems } = await detect(folder);
  for (const problem of problems) noticeOnce(run, problem);
  return sensors;
}

/** Acts on the user's answer to the proposal, where that is the task's latest decision. */
export function keepAccepted({ chat, services, place, isFirstTime }: Observed): void {
  const { folder } = place.grant;
  const { approval, decision } = chat.working.task.decided ?? {};
  if (approval?.kind !== 'sensors' || existsSync(join(folder, SENSORS_PATH))) return;
  if (decision?.verdict === 'approve')
    saveSensors(services.store, folder, {
      sensors: approval.sensors.filter(({ name }) => decision.sensors?.includes(name) ?? true),
    });
  // `--yes` declines for want of a person, and a correction is no answer: the person is still to be asked.
  else if (decision?.verdict === 'reject' && !services.unattended)
    amend(services.store, folder, () => ({ proposed: true }));
  // Whatever the answer, this task does not ask again, even after a restart.
  isFirstTime('proposal');
  services.publish({ notice: 'changed', topic: 'harness' });
}

/** Asks once per folder whether to keep the checks that were detected. */
export async function propose(run: Observed): Promise<Verdict | undefined> {
  const { store, unattended } = run.services;
  const { grant, shell } = run.place;
  const { folder } = grant;
  if (unattended || run.chat.state.owner || grant.access === 'read' || existsSync(join(folder, SENSORS_PATH)))
    return undefined;
  if (!run.isFirstTime('proposal') || recordOf(store, folder).proposed) return undefined;
  const sensors = await detected(run, folder);
  if (sensors.length === 0) return undefined;
  if (!(await shell.sandbox()).available) notice(run, NO_SANDBOX);
  return { do: 'ask', approval: { kind: 'sensors', sensors } };
}

/** An unattended task is never asked, so one that changed files says which checks it went without. */
export async function mentionProposal(run: Observed): Promise<void> {
  const { folder } = run.place.grant;
  const { chat, services } = run;
  if (!services.unattended || chat.state.owner || chat.working.task.changes.length === 0) return;
  if (existsSync(join(folder, SENSORS_PATH)) || recordOf(services.store, folder).proposed) return;
  const names = (await detected(run, folder)).filter(({ level }) => level !== 'health').map(({ name }) => name);
  if (names.length > 0)
    notice(run, `Checks found but not run: ${names.join(', ')}. They are listed under Harness.`, HOW_TO_ACCEPT);
}
