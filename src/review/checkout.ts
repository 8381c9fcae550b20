/** Gives the reviewer the files of the version that it reviews, where those are not the working tree's. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { notice } from '../engine/recording.ts';
import type { Feature, GrantedPlace, Observed, Observer, Run } from '../engine/run.ts';
import { guardOf } from '../protocol/guards.ts';
import { isInside, temporaryFolder } from '../system/files.ts';
import { git, tryGit } from '../workspace/git.ts';
import { secretsOf } from '../workspace/secrets/project.ts';
import type { GitChange } from './git-change.ts';

export type PlacedRun = Run & { place: GrantedPlace };

/** Calls `work` with a run whose tools read the reviewed version. A checkout is temporary, and no part of the repository. */
export async function inReviewedVersion<Result>(
  run: PlacedRun,
  change: GitChange,
  work: (run: PlacedRun) => Promise<Result>,
): Promise<Result> {
  const { grant, workspace } = run.place;
  // With this, what a hook writes is thrown away.
  const place: GrantedPlace = { ...run.place, grant: { ...grant, access: 'read' } };
  const temporary = temporaryFolder('review');
  try {
    learnEarlierSecrets(grant.folder, change, join(temporary.path, 'before'));
    if (!change.listing) return await work({ ...run, place });
    const root = await checkOut(run, change, join(temporary.path, 'after'));
    secretsOf(grant.folder).include(root);
    return await work({
      ...run,
      place: { ...place, workspace: { ...workspace, root } },
      features: run.features.map((feature) => observingIn(place, feature)),
    });
  } finally {
    await temporary.remove();
  }
}

/** A value that the change moves out of a secret file is still a secret, though that file may be gone. */
function learnEarlierSecrets(folder: string, { files }: GitChange, kept: string): void {
  const secrets = files.flatMap(({ path, from = path, before }) => {
    const bytes = guardOf(from) === 'secret' && before?.read();
    return bytes instanceof Uint8Array && isInside(kept, join(kept, from)) ? { file: join(kept, from), bytes } : [];
  });
  for (const { file, bytes } of secrets) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, bytes);
  }
  if (secrets.length > 0) secretsOf(folder).include(kept);
}

/** A repository of its own at `top` reads the project's objects. Only the granted folder is written out, and given back. */
async function checkOut(run: PlacedRun, { listing, prefix }: GitChange, top: string): Promise<string> {
  const { signal } = run;
  run.show({ doing: 'snapshot', label: 'Reading the version to review' });
  const { folder } = run.place.grant;
  const ask = (...args: string[]): Promise<string> => git(['rev-parse', ...args], { cwd: folder, signal });
  const [format, objects] = await Promise.all([ask('--show-object-format'), ask('--git-path', 'objects')]);
  const root = resolve(top, prefix);
  mkdirSync(root, { recursive: true });
  await git(['init', '--quiet', '--template=', `--object-format=${format}`], { cwd: top, signal });
  mkdirSync(join(top, '.git/objects/info'), { recursive: true });
  writeFileSync(join(top, '.git/objects/info/alternates'), `${resolve(folder, objects)}\n`);
  await git(['update-index', '-z', '--index-info'], { cwd: top, stdin: listing, signal });
  const { ok, stderr } = await tryGit(['checkout-index', '--all', '--force'], { cwd: root, signal });
  // A partial clone lacks files, and a disk may refuse a name. The diff itself is whole.
  if (!ok) {
    notice(run, `The reviewer cannot read every file of this version. Git says: ${stderr.split('\n')[0]}`);
  }
  return root;
}

/** The hooks and guides that apply are those of the user's folder. The reviewed version's were never trusted. */
function observingIn(place: GrantedPlace, feature: Feature): Feature {
  type Moment = (run: Observed, ...rest: unknown[]) => unknown;
  function observer(): Observer {
    const { close, ...moments } = feature.observer?.() ?? {};
    const moved = Object.entries(moments as Record<string, Moment>).map(([name, hear]): [string, Moment] => [
      name,
      (run, ...rest) => hear({ ...run, place }, ...rest),
    ]);
    return { ...Object.fromEntries(moved), close };
  }
  return { ...feature, observer };
}
