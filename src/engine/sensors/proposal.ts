import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SENSORS_PATH } from '../../protocol/checks.ts';
import type { Run } from '../run.ts';
import type { Project } from '../workbench.ts';
import { amend, recordOf, saveSensors } from './records.ts';

const NO_SANDBOX = 'This machine has no sandbox, so checks that you accept will run with all your rights.';

/** Asks once per folder whether to keep the checks that were detected, and acts on the answer. */
export async function propose({ chat, services }: Run, { grant, shell }: Project): Promise<void> {
  const { store } = services;
  const { folder } = grant;
  const { decided } = chat.working.task;
  if (existsSync(join(folder, SENSORS_PATH))) return;
  if (decided?.approval.kind === 'sensors') {
    if (decided.decision.verdict === 'approve') saveSensors(store, folder, { sensors: decided.approval.sensors });
    // `--yes` declines for want of a person, who is still to be asked.
    else if (!services.unattended) amend(store, folder, () => ({ proposed: true }));
    services.publish({ notice: 'changed', topic: 'harness' });
    return;
  }
  if (services.unattended || grant.access === 'read' || recordOf(store, folder).proposed) return;
  const { detect } = await import('../../feedback/sensors/detect/index.ts');
  const { sensors } = await detect(folder);
  if (sensors.length === 0) return;
  if (!(await shell.sandbox()).available) chat.append({ type: 'notice.raised', text: NO_SANDBOX });
  chat.append({ type: 'approval.requested', approval: { kind: 'sensors', sensors } });
}
