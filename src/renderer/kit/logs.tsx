import type { ReactNode } from 'react';
import type { ParamsOf } from '../../protocol/wire.ts';
import { useRequest } from '../connection/index.ts';
import { Log } from './layout.tsx';
import { ErrorNote, Loading } from './status.tsx';

/** In a program's output these only end a line. In a command they change what runs, so `Log` itself shows them. */
const withPlainLineEnds = (output: string): string => output.replaceAll('\r\n', '\n');

/** A stored text, such as a command's whole output. */
export function BlobLog({ label, hash }: { label: string; hash: string }): ReactNode {
  const { data, error } = useRequest('blob/text', { hash });
  return data === undefined ? <Loading error={error} /> : <Log label={label} text={withPlainLineEnds(data)} />;
}

type LogRequest = 'server/log' | 'job/log' | 'models/logs' | 'language/log';
type LiveLogProps<Name extends LogRequest> = { label: string; request: Name; params: ParamsOf<Name> };

/** A log is fetched only while it is on show, so a chatty process costs the window nothing otherwise. */
export function LiveLog<Name extends LogRequest>({ label, request, params }: LiveLogProps<Name>): ReactNode {
  const { data, error } = useRequest<LogRequest>(request, params, { pollMs: 1_000 });
  if (error) return <ErrorNote error={error} />;
  return <Log follow label={label} text={data === '' ? 'Nothing has been printed.' : withPlainLineEnds(data ?? '')} />;
}
