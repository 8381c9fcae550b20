import { useCallback, useEffect, useRef, useState } from 'react';
import type { ParamsOf, RequestName, ResultOf, Topic } from '../../protocol/wire.ts';
import { call, onNotice, useConnection } from './socket.ts';

export type Requested<Result> = {
  data: Result | undefined;
  /** The last result even if it was for other parameters, so that a list does not flicker as its query is typed. */
  latest: Result | undefined;
  error: unknown;
  reload(): void;
};

/**
 * A request's result, kept fresh: it is asked again when `topic` changes, when `version` does, and after a
 * reconnection. The last result stays meanwhile, unless the parameters changed. Null parameters ask nothing.
 */
export function useRequest<Name extends RequestName>(
  name: Name,
  params: ParamsOf<Name> | null,
  topic?: Topic,
  version?: unknown,
): Requested<ResultOf<Name>> {
  const key = JSON.stringify(params);
  const connected = useConnection(({ state }) => state !== 'lost');
  const [answer, setAnswer] = useState<{ key: string; data?: ResultOf<Name>; error?: unknown }>();
  const ask = useRef(() => {});

  useEffect(() => {
    if (key === 'null' || !connected) return undefined;
    let live = true;
    let asking = false;
    let stale = false;
    // One request at a time, so that answers keep their order and a burst of changes costs two.
    async function refresh(): Promise<void> {
      stale = true;
      if (asking) return;
      asking = true;
      while (stale && live) {
        stale = false;
        const outcome = await call(name, JSON.parse(key)).then(
          (data) => ({ data }),
          (error: unknown) => ({ error }),
        );
        if (live && useConnection.getState().state === 'open') setAnswer({ key, ...outcome });
      }
      asking = false;
    }
    ask.current = refresh;
    void refresh();
    const stop = onNotice((notice) => {
      if (notice.notice === 'changed' && notice.topic === topic) void refresh();
    });
    return () => {
      live = false;
      stop();
    };
  }, [name, key, topic, connected]);

  const asked = useRef(version);
  useEffect(() => {
    if (asked.current !== version) ask.current();
    asked.current = version;
  }, [version]);

  const current = answer?.key === key ? answer : undefined;
  return {
    data: current?.data,
    latest: params === null ? undefined : answer?.data,
    error: current?.error,
    reload: useCallback(() => ask.current(), []),
  };
}
