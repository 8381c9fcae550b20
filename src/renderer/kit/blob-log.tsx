import type { ReactNode } from 'react';
import { useRequest } from '../connection/index.ts';
import { Log } from './layout.tsx';
import { ErrorNote, Loading } from './status.tsx';

/** A stored text, such as a command's whole output. */
export function BlobLog({ label, hash }: { label: string; hash: string }): ReactNode {
  const { data, error } = useRequest('blob/text', { hash });
  if (error) return <ErrorNote error={error} />;
  return data === undefined ? <Loading /> : <Log label={label} text={data} />;
}
