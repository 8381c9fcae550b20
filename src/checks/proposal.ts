import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isQuestion } from '../agent/request.ts';
import { notice, noticeOnce } from '../engine/notices.ts';
import type { Run } from '../engine/run.ts';
import type { Project } from '../engine/workbench.ts';
import { SENSORS_PATH, type Sensor } from '../protocol/checks.ts';
import { amend, recordOf, saveSensors } from './records.ts';

const NO_SANDBOX = 'This machine has no sandbox, so checks that you accept will run with all your rights.';

export const HOW_TO_ACCEPT = 'To have tasks run them, use "junior check --accept".';

/** The detectors load on first use, which most tasks never reach. */
async function detected(run: Run, folder: string): Promise<Sensor[]> {
  const { detect } = await import('./detect/index.ts');
  const { sensors, problems } = await detect(folder);
  for (const problem of problems) noticeOnce(run, problem);
  return sensors;
}

/** Asks once per folder whether to keep the checks that were detected, and acts on the answer. */
export async function propose(run: Run, { grant, shell }: Project): Promise<void> {
  const { chat, services } = run;
  const { store } = services;
  const { folder } = grant;
  const { decided } = chat.working.task;
  if (existsSync(join(folder, SENSORS_PATH))) return;
  if (decided?.approval.kind === 'sensors') {
    const { approval, decision } = decided;
    if (decision.verdict === 'approve')
      saveSensors(store, folder, {
        sensors: approval.sensors.filter(({ name }) => decision.sensors?.includes(name) ?? true),
      });
    // `--yes` declines for want of a person, who is still to be asked.
    else if (!services.unattended) amend(store, folder, () => ({ proposed: true }));
    services.publish({ notice: 'changed', topic: 'harness' });
    return;
  }
  if (services.unattended || grant.access === 'read' || recordOf(store, folder).proposed) return;
  if (isQuestion(chat.working.task)) return;
  const sensors = await detected(run, folder);
  if (sensors.length === 0) return;
  if (!(await shell.sandbox()).available) notice(run, NO_SANDBOX);
  chat.append({ type: 'approval.requested', approval: { kind: 'sensors', sensors } });
}

/** An unattended task is never asked, so one that changed files says which checks it went without. */
export async function mentionProposal(run: Run, { grant: { folder } }: Project): Promise<void> {
  const { chat, services } = run;
  if (!services.unattended || chat.working.task.changes.length === 0) return;
  if (existsSync(join(folder, SENSORS_PATH)) || recordOf(services.store, folder).proposed) return;
  const names = (await detected(run, folder)).filter(({ level }) => level !== 'health').map(({ name }) => name);
  if (names.length > 0) notice(run, `Checks found but not run: ${names.join(', ')}. ${HOW_TO_ACCEPT}`);
}
