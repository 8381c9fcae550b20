import { useEffect } from 'react';
import type { HookList } from '../../../protocol/hooks.ts';
import { useRequest } from '../../connection/index.ts';
import type { Requested } from '../../connection/use-request.ts';

/** Hook files are edited in another program, so they are read again whenever the user comes back. */
export function useHooks(folder: string): Requested<HookList> {
  const requested = useRequest('hook/list', { folder }, 'harness');
  const { reload } = requested;
  useEffect(() => {
    window.addEventListener('focus', reload);
    return () => window.removeEventListener('focus', reload);
  }, [reload]);
  return requested;
}
