import { attemptsFeature } from '../attempts/feature.ts';
import { newErrorsFeature } from '../checks/new-errors.ts';
import { checksFeature } from '../checks/observer.ts';
import { type Code, openCode } from '../code/code.ts';
import { withChatModels } from '../engine/chat-models.ts';
import { type Engine, openEngine } from '../engine/engine.ts';
import type { Feature } from '../engine/run.ts';
import type { Services } from '../engine/services.ts';
import { guidesFeature } from '../guides/observer.ts';
import { openHooksFeature } from '../hooks/observer.ts';
import type { Secrets } from '../protocol/storage.ts';
import type { Notice, Topic } from '../protocol/wire.ts';
import { reviewFeature } from '../review/reviewer.ts';
import { openSecrets } from '../serving/secrets.ts';
import { openServing, type Serving } from '../serving/serving.ts';
import { openStore, type Store } from '../store/store.ts';
import type { HomeFolders } from '../system/installation.ts';
import { searchOutside } from '../system/processes/login-path.ts';
import { type OutsideServers, openOutsideServers } from '../tools/hub/outside.ts';

/** One process's Junior: the store, the model's server, the outside servers and the engine over them. */
export type App = HomeFolders & {
  store: Store;
  secrets: Secrets;
  serving: Serving;
  outside: OutsideServers;
  code: Code;
  engine: Engine;
  /** Returns the function that unsubscribes. */
  subscribe(listener: (notice: Notice) => void): () => void;
  changed(topic: Topic): void;
  /** Runs at `close`, before the engine and the store go. */
  onClose(cleanUp: () => void | Promise<void>): void;
  close(): Promise<void>;
};

/** Checks come before hooks: a hook must not run twice because a check had a question for the user. */
export function openFeatures(): Feature[] {
  return [checksFeature, newErrorsFeature, openHooksFeature(), guidesFeature, reviewFeature, attemptsFeature];
}

/** `adjust` lets a command put its flags in place of the stored model and settings. */
export function openApp(folders: HomeFolders, adjust: (services: Services) => Partial<Services> = () => ({})): App {
  const { home, userHome } = folders;
  const listeners = new Set<(notice: Notice) => void>();
  const cleanUps: (() => void | Promise<void>)[] = [];
  const publish = (notice: Notice): void => {
    for (const listener of listeners) listener(notice);
  };
  const changed = (topic: Topic): void => publish({ notice: 'changed', topic });

  const store = openStore(home);
  const { records } = store;
  searchOutside(store.grants.list().map(({ folder }) => folder));
  const secrets = openSecrets(home);
  const serving = openServing({ home, records, secrets, changed: () => changed('models') });
  const outside = openOutsideServers({ records, secrets, changed: () => changed('servers') });
  const code = openCode(home, store.settings.get, () => changed('languages'));
  const services: Services = {
    code,
    store,
    userHome,
    models: withChatModels(serving, store, secrets),
    outside,
    settings: store.settings.get,
    unattended: false,
    publish,
  };
  const engine = openEngine({ ...services, ...adjust(services) }, openFeatures());

  return {
    ...folders,
    store,
    secrets,
    serving,
    outside,
    code,
    engine,
    changed,
    subscribe(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    onClose: (cleanUp) => void cleanUps.push(cleanUp),
    async close() {
      await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
      await engine.close();
      await Promise.all([outside.close(), serving.close(), code.close()]);
      listeners.clear();
      store.close();
    },
  };
}
