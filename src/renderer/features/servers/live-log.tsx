import type { ReactNode } from 'react';
import type { ParamsOf } from '../../../protocol/wire.ts';
import { useRequest } from '../../connection/index.ts';
import { ErrorNote, Log } from '../../kit/index.ts';

type LiveLogProps<Name extends 'server/log' | 'job/log'> = { label: string; request: Name; params: ParamsOf<Name> };

/** A log is fetched only while it is on show, so a chatty process costs the window nothing otherwise. */
export function LiveLog<Name extends 'server/log' | 'job/log'>({
  label,
  request,
  params,
}: LiveLogProps<Name>): ReactNode {
  const { data, error } = useRequest<'server/log' | 'job/log'>(request, params, { pollMs: 1_000 });
  if (error) return <ErrorNote error={error} />;
  return <Log follow label={label} text={data === '' ? 'Nothing has been printed.' : (data ?? '')} />;
}
