import type { App } from '../../app/app.ts';
import { listHooks, setTrust } from '../../hooks/list.ts';
import type { HookList, hookRequests } from '../../protocol/hooks.ts';
import type { Handlers } from '../../protocol/request.ts';
import { grantOf } from './folders.ts';

export function hookRoutes(app: App): Handlers<typeof hookRequests> {
  const { records } = app.store;
  async function change(folder: string, fingerprints: string[], trusted: boolean): Promise<HookList> {
    const list = await setTrust({ folder: grantOf(app, folder).folder, records }, fingerprints, trusted);
    app.changed('harness');
    return list;
  }
  return {
    'hook/list': ({ folder }) => listHooks({ folder: grantOf(app, folder).folder, records }),
    'hook/trust': ({ folder, fingerprints }) => change(folder, fingerprints, true),
    'hook/distrust': ({ folder, fingerprints }) => change(folder, fingerprints, false),
  };
}
