import { keepPreviousData, onlineManager, QueryClient, skipToken, useMutation, useQuery } from '@tanstack/react-query';
import type { ChatEvent } from '../../protocol/events.ts';
import type { ParamsOf, RequestName, ResultOf, Topic } from '../../protocol/wire.ts';
import { CHECK_EVENTS } from '../../view/checks.ts';
import { call, onNotice, useConnection } from './socket.ts';

/** A topic's change; an event of the open chat, of one type or of any; or the user coming back to the window. */
type Change = Topic | ChatEvent['type'] | 'any event' | 'focus';

/** Every request whose result the window shows, and the changes after which it is asked again. */
const STALE_AFTER = {
  // A terminal can delete a chat too.
  'chat/list': ['chats', 'jobs', 'focus'],
  'chat/deleted': ['chats'],
  'chat/changes': ['files.changed', 'chat.rewound', 'chat.opened'],
  'chat/checkpoints': ['task.started', 'step.started', 'chat.rewound', 'task.finished'],
  'chat/checks': [...CHECK_EVENTS, 'chat.rewound', 'task.reopened'],
  'attempts/standing': ['files.changed', 'step.ended', 'task.finished', 'chat.rewound'],
  'chat/context': ['any event'],
  'chat/has-own-model': [],
  'trace/get': ['any event'],
  'trace/frame': [],
  'trace/request': [],
  'copy/pending': ['any event', 'focus'],
  // A preview stays as it was shown. The engine refuses it once it is stale.
  'copy/preview': [],
  'commit/preview': [],
  'rewind/preview': [],
  'rewind/outcome': ['chat.rewound', 'notice.raised'],
  'rewind/versions': ['files.changed', 'focus'],
  'change/diff': [],
  'blob/text': [],
  'image/url': [],
  // Another window or a terminal may have changed these, and sends this one no notice.
  'grant/list': ['grants', 'focus'],
  'chat/access': [
    'grants',
    'focus',
    'chat.opened',
    'task.started',
    'task.paused',
    'task.finished',
    'approval.requested',
  ],
  'folder/browse': [],
  'file/complete': [],
  'symbol/complete': [],
  'resource/complete': ['servers'],
  'command/list': ['servers'],
  'explorer/steps': [],
  'language/list': ['languages', 'settings', 'focus'],
  'language/log': [],
  'settings/get': ['settings', 'focus'],
  'export/get': ['settings'],
  'prompt/list': [],
  'memory/list': ['memory', 'focus'],
  'harness/get': ['harness'],
  'lesson/preview': ['harness'],
  // Hook files are edited in another program.
  'hook/list': ['harness', 'focus'],
  'models/status': ['models', 'focus', 'model.chosen'],
  'models/stored': ['models'],
  'models/probe': ['models', 'focus', 'model.failed', 'task.paused', 'task.resumed'],
  // This reads the hardware, and `models` changes many times a second during a download.
  'models/offers': [],
  'models/discover': [],
  'models/figures': [],
  'models/logs': [],
  'server/list': ['servers', 'focus'],
  'server/log': [],
  'sandbox/status': [],
  'job/list': ['jobs'],
  'job/log': [],
  'eval/list': ['evals'],
  'eval/cases': ['evals'],
  'eval/report': ['evals'],
  'eval/compare': ['evals'],
} satisfies { [Name in RequestName]?: Change[] };

type QueryName = keyof typeof STALE_AFTER;

const isLost = (): boolean => useConnection.getState().state === 'lost';

// A result is dropped once nothing shows it. A request that the connection lost is sent again when that is back.
const client = new QueryClient({
  defaultOptions: {
    queries: { gcTime: 0, retry: isLost, retryDelay: 0, refetchOnWindowFocus: false },
    mutations: { gcTime: 0, networkMode: 'always' },
  },
});
client.mount();
onlineManager.setEventListener((setOnline) => useConnection.subscribe(() => setOnline(!isLost())));

/** An answer that is on its way may predate the change, so it is awaited first. A burst of changes costs two requests. */
async function refresh(queryKey: readonly unknown[]): Promise<void> {
  const refetch = (): Promise<void> => client.refetchQueries({ queryKey, exact: true }, { cancelRefetch: false });
  if (client.getQueryState(queryKey)?.fetchStatus === 'fetching') await refetch();
  await refetch();
}

function refreshAfter(changes: Change[]): void {
  for (const { queryKey } of client.getQueryCache().findAll({ type: 'active' }))
    if (STALE_AFTER[queryKey[0] as QueryName].some((change) => changes.includes(change))) void refresh(queryKey);
}

addEventListener('focus', () => refreshAfter(['focus']));
onNotice((notice) => {
  if (notice.notice === 'changed') refreshAfter([notice.topic]);
  else if ('types' in notice) refreshAfter([...notice.types, 'any event']);
});

/** A request's result. Null parameters ask nothing. With `typed`, the last result stays while they change. */
export function useRequest<Name extends QueryName>(
  name: Name,
  params: ParamsOf<Name> | null,
  { pollMs, typed }: { pollMs?: number; typed?: boolean } = {},
): { data: ResultOf<Name> | undefined; error: unknown; reload(): void } {
  const queryKey = [name, params];
  const queryFn = params === null ? skipToken : () => call(name, params);
  const placeholderData = typed && params !== null ? keepPreviousData : undefined;
  const { data, error } = useQuery<unknown>({ queryKey, queryFn, placeholderData, refetchInterval: pollMs }, client);
  return {
    data: error ? undefined : (data as ResultOf<Name>),
    error: error ?? undefined,
    reload: () => void refresh(queryKey),
  };
}

/** `run` never rejects: it resolves to whether the work succeeded, and a failure lands in `error`. */
type Action = { run(work: () => Promise<unknown>): Promise<boolean>; busy: boolean; error: unknown; dismiss(): void };

/** The state of a button or form that asks the engine for something and shows its refusal in place. */
export function useAction(): Action {
  const mutationFn = (work: () => Promise<unknown>): Promise<boolean> => work().then(() => true);
  const { mutateAsync, isPending, error, reset } = useMutation({ mutationFn }, client);
  return {
    run: (work) => mutateAsync(work).catch(() => false),
    busy: isPending,
    error: error ?? undefined,
    dismiss: reset,
  };
}
