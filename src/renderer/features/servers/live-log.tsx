import { type ReactNode, useEffect } from 'react';
import type { ParamsOf } from '../../../protocol/wire.ts';
import { useRequest } from '../../connection/index.ts';
import { ErrorNote, Log } from '../../kit/index.ts';

const REFRESH_MS = 1_000;

type LiveLogProps<Name extends 'server/log' | 'job/log'> = { label: string; request: Name; params: ParamsOf<Name> };

/** A log is fetched only while it is on show, so a chatty process costs the window nothing otherwise. */
export function LiveLog<Name extends 'server/log' | 'job/log'>({
  label,
  request,
  params,
}: LiveLogProps<Name>): ReactNode {
  const { data, error, reload } = useRequest<'server/log' | 'job/log'>(request, params);
  useEffect(() => {
    const timer = setInterval(reload, REFRESH_MS);
    return () => clearInterval(timer);
  }, [reload]);
  if (error) return <ErrorNote error={error} />;
  return <Log follow label={label} text={data === '' ? 'Nothing has been printed.' : (data ?? '')} />;
}
