import { ShieldOff } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { useRequest } from '../../connection/index.ts';
import { Button, Callout, Disclosure } from '../../kit/index.ts';

/** At the top of a chat that has a folder. */
export function SandboxNotice({ chat }: { chat: ChatView }): ReactNode {
  const { data, reload } = useRequest('sandbox/status', chat.grant && {});
  if (!data || data.available) return null;
  return (
    <Callout tone="warn" icon={ShieldOff}>
      <Disclosure summary="Commands have no sandbox here, so each one asks first.">
        <p>{data.why}</p>
        <div>
          <Button small onClick={reload}>
            Check again
          </Button>
        </div>
      </Disclosure>
    </Callout>
  );
}
