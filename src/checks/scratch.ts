import { openShell } from '../system/processes/shell.ts';
import { openCopy, removeCopy } from '../workspace/copy.ts';
import type { Site } from './run.ts';

export type Scratch = Site & { close(): Promise<void> };

/** A fresh private copy of a site's folder, with a sandbox of its own. One that a killed process left is replaced. */
export async function openScratch(site: Omit<Site, 'shell'>, home: string, name: string): Promise<Scratch> {
  await removeCopy(home, name);
  const root = await openCopy(site.root, home, name, { signal: site.signal });
  // The copy's installed packages are links into the folders that it comes from.
  const shell = openShell({ root, home, alsoReadable: [site.root, site.original ?? []].flat() });
  async function close(): Promise<void> {
    await shell.close();
    await removeCopy(home, name);
  }
  return { root, original: site.root, shell, trusts: site.trusts, hosts: site.hosts, signal: site.signal, close };
}
