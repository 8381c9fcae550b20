import type { App } from '../../app/app.ts';
import { outcomeOf, revert } from '../../engine/rewind/commits.ts';
import { applyCopy, previewApply } from '../../engine/rewind/copy.ts';
import { fork, previewRewind, rewind } from '../../engine/rewind/rewind.ts';
import type { Handlers } from '../../protocol/request.ts';
import type { rewindRequests } from '../../protocol/rewind.ts';

export function rewindRoutes({ engine }: App): Handlers<typeof rewindRequests> {
  return {
    'rewind/preview': (request) => previewRewind(engine, request),
    'rewind/run': (request) => rewind(engine, request),
    'rewind/fork': (request) => fork(engine, request),
    'rewind/outcome': (request) => outcomeOf(engine, request.chat, request.rewind),
    'commit/revert': ({ chat, commit }) => revert(engine, chat, commit),
    'copy/preview': ({ chat }) => previewApply(engine, chat),
    'copy/apply': (request) => applyCopy(engine, request),
  };
}
