import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { App } from '../../app/app.ts';
import { completeFile } from '../../commands/mentions.ts';
import { accessOf } from '../../engine/halt.ts';
import { sideInUse, workspaceOf } from '../../engine/rewind/files.ts';
import type { Grant } from '../../protocol/files.ts';
import { messageOf, Problem } from '../../protocol/problem.ts';
import type { Handlers } from '../../protocol/request.ts';
import type { folderRequests } from '../../protocol/settings-requests.ts';
import { statOf } from '../../system/files.ts';
import { resolveInside } from '../../workspace/paths.ts';
import { realFolder } from '../../workspace/workspace.ts';

export function grantOf({ store }: App, folder: string): Grant {
  const grant = store.grants.get(folder);
  if (!grant) throw new Problem(`Junior has no access to ${folder}. Grant the folder first.`);
  return grant;
}

export function folderRoutes(app: App): Handlers<typeof folderRequests> {
  const { store, engine } = app;
  return {
    'grant/list': () => store.grants.list(),
    'grant/set': async ({ folder, access }) => {
      const grant = { folder: realFolder(expand(folder)), access };
      store.grants.put(grant.folder, grant);
      app.changed('grants');
      await engine.runner.followGrants();
      return grant;
    },
    'grant/revoke': async ({ folder }) => {
      store.grants.delete(folder);
      app.changed('grants');
      await engine.runner.followGrants();
      await app.code.servers.stop(folder);
    },
    'chat/access': ({ chat }) => {
      const access = accessOf(store, engine.chats.get(chat).state);
      // Running work takes up more access only at its next stop.
      const held = engine.chats.view(chat).status === 'running' && engine.runner.placeOf(chat)?.grant.access;
      return held && access.now && held !== access.now ? { now: held, next: access.now } : access;
    },
    'folder/browse': ({ path = app.userHome }) => {
      const folder = realFolder(expand(path));
      return { path: folder, parent: dirname(folder) === folder ? null : dirname(folder), folders: foldersIn(folder) };
    },
    'file/complete': ({ folder, query }) => completeFile(grantOf(app, folder).folder, query),
    'file/open': async ({ chat, path, line }) => {
      const opened = engine.chats.get(chat);
      const workspace = workspaceOf(engine.services, opened, sideInUse(opened));
      await openInEditor(resolveInside(workspace.root, path).absolute, line, store.settings.get().editor);
    },
  };

  function expand(path: string): string {
    return resolve(app.userHome, path.replace(/^~(?=$|[\\/])/, '.'));
  }
}

function foldersIn(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => !name.startsWith('.') && statOf(join(folder, name))?.isDirectory())
      .sort((a, b) => a.localeCompare(b));
  } catch (error) {
    throw new Problem(`Junior may not list ${folder}.`, messageOf(error));
  }
}

const SILENCE_MS = 300;

/** The editor reports a failure only later, if at all, so a short silence counts as success. */
async function openInEditor(file: string, line: number | undefined, editor: string): Promise<void> {
  if (!existsSync(file)) throw new Problem(`${file} does not exist.`);
  const { default: launch } = await import('launch-editor');
  await new Promise<void>((done, fail) => {
    launch(line ? `${file}:${line}` : file, editor || undefined, (_, why) =>
      fail(new Problem('No editor could be opened. Name yours in Settings.', why ?? undefined)),
    );
    setTimeout(done, SILENCE_MS);
  });
}
