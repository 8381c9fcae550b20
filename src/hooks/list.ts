import type { HookList } from '../protocol/hooks.ts';
import { Problem } from '../protocol/problem.ts';
import type { RecordTables } from '../protocol/storage.ts';
import { readHooks } from './config.ts';
import { openTrust } from './trust.ts';

/** `folder` is a real path. */
type Project = { folder: string; records: RecordTables };

export async function listHooks({ folder, records }: Project): Promise<HookList> {
  const { hooks, leftOut } = await readHooks(folder);
  const trust = openTrust(records, { folder, root: folder });
  return { hooks: hooks.map((hook) => trust.inspect(hook).view), leftOut };
}

/** Trusts the hooks with these fingerprints, or stops trusting them. If one is no longer as listed, none is touched. */
export async function setTrust(project: Project, fingerprints: string[], trusted: boolean): Promise<HookList> {
  const { folder, records } = project;
  const trust = openTrust(records, { folder, root: folder });
  const present = (await readHooks(folder)).hooks.map(trust.inspect);
  const chosen = present.filter(({ view }) => fingerprints.includes(view.fingerprint));
  if (chosen.length < new Set(fingerprints).size) {
    throw new Problem('A hook, or a file that it names, has changed since it was listed. Look at it again.');
  }
  for (const inspected of chosen) (trusted ? trust.grant : trust.revoke)(inspected);
  return listHooks(project);
}
