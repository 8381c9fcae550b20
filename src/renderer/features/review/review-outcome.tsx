import { Square } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { ReviewOutcome } from '../../../protocol/review.ts';
import { gapsOf, verdictOf } from '../../../view/findings.ts';
import { call } from '../../connection/index.ts';
import { attempt, Button, Callout, Disclosure, Log } from '../../kit/index.ts';

/** How a review ended, and all that it did not cover. */
export function Outcome({ outcome }: { outcome: ReviewOutcome }): ReactNode {
  const { findings, failure, files } = outcome;
  return (
    <>
      <Callout tone={failure ? 'warn' : findings.length > 0 || files === 0 ? 'neutral' : 'good'}>
        {verdictOf(outcome)}. {failure}
      </Callout>
      {gapsOf(outcome).map(({ heading, lines }) => (
        <Disclosure key={heading} summary={heading} defaultOpen={files === 0}>
          <Log label={heading} text={lines.join('\n')} />
        </Disclosure>
      ))}
    </>
  );
}

/** Stands in for the composer, since a review takes no messages. */
export function Reviewing({ chat }: { chat: ChatView }): ReactNode {
  const stop = (
    <Button small icon={Square} onClick={() => attempt(call('task/stop', { chat: chat.id }))}>
      Stop
    </Button>
  );
  return <Callout aside={stop}>The reviewer is reading the change. You can write here when it has finished.</Callout>;
}
