import type { App } from '../../app/app.ts';
import { liveMask } from '../../engine/masking.ts';
import { allowRulesOf, retireServers } from '../../engine/servers.ts';
import { type outsideServerRequests, type ServerId, targetOf } from '../../protocol/outside-servers.ts';
import type { Handlers } from '../../protocol/request.ts';
import type { Shell } from '../../system/processes/shell.ts';
import { sandboxStatus } from '../../system/sandbox/probe.ts';
import { openUndos } from '../../system/undos.ts';
import { readServerList } from '../../tools/hub/server-list.ts';
import { grantOf } from './folders.ts';

export function outsideServerRoutes(app: App): Handlers<typeof outsideServerRequests> {
  const { outside, store, engine } = app;
  const { services } = engine;
  const undos = openUndos();
  const signingIn = new Map<string, Promise<void>>();
  const shellOf = (chat: string): Shell | undefined => engine.runner.placeOf(chat)?.shell;
  const granted = ({ name, folder }: ServerId): ServerId => ({
    name,
    folder: folder === null ? null : grantOf(app, folder).folder,
  });
  // The window follows a start by its notices. The only refusals are that the server was removed, or Junior is closing.
  const startBehind = (id: ServerId): void => void outside.restart(id).catch(() => undefined);

  return {
    'server/list': () => outside.list(store.grants.list().map((grant) => grant.folder)),
    'server/save': async ({ name, launch }) => {
      retireServers(services, await outside.save(name, launch));
      startBehind({ name, folder: null });
    },
    'server/preview-import': ({ text }) => {
      const own = outside.list([]).servers;
      return readServerList(text).servers.flatMap(({ name, launch }) => {
        const earlier = own.find((server) => server.name === name);
        return earlier ? [{ name, from: targetOf(earlier.launch), to: targetOf(launch) }] : [];
      });
    },
    'server/import': async ({ text }) => {
      const { displaced, ...imported } = await outside.import(text);
      const undo = undos.keep(retireServers(services, displaced));
      for (const name of imported.added) startBehind({ name, folder: null });
      return { ...imported, undo };
    },
    'server/allowed': ({ name }) => allowRulesOf(services, name).map(({ match }) => match),
    'server/remove': async ({ name }) => undos.keep(retireServers(services, await outside.remove(name))),
    'server/undo': ({ id }) => undos.run(id),
    'server/switch': async ({ on, ...id }) => {
      await outside.switchServer(granted(id), on);
      if (on) startBehind(id);
    },
    'server/switch-tool': ({ tool, on, ...id }) => outside.switchTool(granted(id), tool, on),
    'server/restart': (id) => outside.restart(granted(id)),
    'server/sign-in': async (id) => {
      const { page, done } = await outside.signIn(granted(id));
      // The window may have gone by the time that it fails.
      done.catch(() => undefined);
      signingIn.set(JSON.stringify(id), done);
      return page;
    },
    'server/signed-in': (id) => signingIn.get(JSON.stringify(id)),
    'server/sign-out': (id) => outside.signOut(granted(id)),
    'server/log': (id) => outside.log(id),
    'server/trust': ({ folder, hash }) => outside.trust(grantOf(app, folder).folder, hash),

    'sandbox/status': sandboxStatus,

    'job/list': ({ chat }) => shellOf(chat)?.jobs.list() ?? [],
    'job/log': ({ chat, job }) => {
      const place = engine.runner.placeOf(chat);
      return place ? liveMask(place.grant.folder)(place.shell.jobs.log(job)) : '';
    },
    'job/stop': ({ chat, job }) => shellOf(chat)?.jobs.stop(job),
  };
}
