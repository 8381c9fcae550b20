import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { extract } from 'tar';

/** Unpacks one of a PyPI project's source archives into `folder`. */
export async function unpackFromPypi(project: string, archive: string, folder: string) {
  const index = `https://pypi.org/simple/${project}/`;
  const link = new RegExp(`href="([^"]*${archive}[^"]*)"`).exec(await (await fetch(index)).text())?.[1];
  if (!link) throw new Error(`${index} does not list ${archive}.`);
  mkdirSync(folder, { recursive: true });
  const file = join(folder, archive);
  writeFileSync(file, await (await fetch(new URL(link, index))).bytes());
  await extract({ file, cwd: folder, strip: 1 });
  rmSync(file);
}
