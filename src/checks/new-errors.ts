/** Tells the model of the errors that its edits bring, as the project's language servers find them. */
import { fillPrompt } from '../agent/prompts.ts';
import { traitsOf } from '../agent/state.ts';
import { shortLine } from '../code/outline.ts';
import { canCheck, errorsAfter, type FileError, without } from '../code/servers/new-errors.ts';
import { type LanguageServer, NoAnswer, TooSlow } from '../code/servers/server.ts';
import { noticeOnceInChat } from '../engine/recording.ts';
import type { Feature, Observed } from '../engine/run.ts';
import type { FileChange, FileVersion } from '../protocol/files.ts';
import { plural } from '../protocol/sizes.ts';
import type { ToolResult } from '../protocol/tools.ts';
import { holds } from '../workspace/versions.ts';
import { textAt } from './task-checks.ts';
import { gitRunBy } from './work.ts';

const WAIT_SECONDS = 15;
const START_SECONDS = 60;
/** More than these at once are a generator's or a formatter's work. */
const MOST_BY_COMMAND = 20;
const MOST_FILES = 100;
const MOST_SHOWN = 12;
const MESSAGE_CHARS = 300;

type Memory = {
  /** The files that wait to be checked, as they last were. */
  earlier: Map<string, string>;
  /** Each changed file's text as the task found it, and its version as the task left it. */
  touched: Map<string, { original: string; left: FileVersion | null }>;
  /** The errors that the model has heard of. */
  told: Map<LanguageServer, FileError[]>;
};

/** An attempt's copy would need a server of its own, which takes longer to start than most attempts last. */
function serverFor({ services, place, chat }: Observed, path: string): LanguageServer | undefined {
  if (chat.working.task.request.attempt) return undefined;
  const { server } = services.code.servers.serverFor({ root: place.workspace.root, origins: place.origins }, path);
  return server && canCheck(server, path) ? server : undefined;
}

export const newErrorsFeature: Feature = {
  observer() {
    const memory: Memory = { earlier: new Map(), touched: new Map(), told: new Map() };
    return {
      /** With the plan approved, the servers of what the model has read can start while it writes its first edit. */
      async starting(run) {
        const { task, seen } = run.chat.working;
        const paths = task.node === 'next-step' ? Object.keys(seen) : [];
        for (const server of new Set(paths.map((path) => serverFor(run, path))))
          server?.ask(START_SECONDS, async () => {}).catch(() => undefined);
        return undefined;
      },

      async afterCall(run, { intent, changes }, result) {
        const isEdit = intent.kind === 'change' || (changes.length <= MOST_BY_COMMAND && gitRunBy(intent).length === 0);
        remember(run, memory, isEdit ? changes : []);
        const state = run.chat.working;
        // Between the edits of one reply, the code is meant to be broken.
        const next = state.task.calls.slice(1).find((call) => traitsOf(state, call)?.intent !== 'read');
        if (memory.earlier.size === 0 || (next && traitsOf(state, next)?.intent === 'change')) return { result };
        const { notes, errors } = await check(run, memory);
        return { result: { ...result, text: [result.text, ...notes].join('\n\n'), ...(errors && { errors }) } };
      },

      stepEnding: async (run) => ({ do: 'go-on', text: (await check(run, memory)).notes.join('\n\n') }),
    };
  },
};

function remember(run: Observed, { earlier, touched }: Memory, changes: FileChange[]): void {
  for (const { path, before, after } of changes.slice(0, MOST_FILES)) {
    const text = serverFor(run, path) && (before ? textAt(run.place.workspace.blobs, before) : '');
    if (typeof text !== 'string') continue;
    const known = touched.get(path);
    // What others saved since is not the task's doing, and neither are its errors.
    const goesOn = known !== undefined && known.left?.hash === before?.hash;
    touched.set(path, { original: goesOn ? known.original : text, left: after });
    if (!goesOn || !earlier.has(path)) earlier.set(path, text);
  }
}

function originalsFor(server: LanguageServer, { earlier, touched }: Memory): Map<string, string> {
  const own = [...touched].filter(
    ([path, { left }]) => server.covers(path) && (earlier.has(path) || holds(server.root, path, left)),
  );
  return new Map(own.map(([path, { original }]) => [path, original]));
}

async function check(run: Observed, memory: Memory): Promise<{ notes: string[] } & Pick<ToolResult, 'errors'>> {
  const { earlier, told } = memory;
  const { setup, task } = run.chat.working;
  const notes: string[] = [];
  const lists: string[] = [];
  let count = 0;
  for (const [server, files] of Map.groupBy(earlier, ([path]) => serverFor(run, path))) {
    // The syntax check has spoken, and whatever a server adds follows from that. The files wait until they parse.
    const isBroken = files.some(([path]) =>
      task.checks.some((one) => one.path === path && one.status === 'failed' && !one.command),
    );
    if (isBroken) continue;
    const original = server && originalsFor(server, memory);
    for (const [path] of files) earlier.delete(path);
    if (!original) continue;
    const { title } = server.launch;
    const known = told.get(server) ?? [];
    try {
      if (server.isBehind()) throw new TooSlow(title, 'is still busy');
      run.show({ doing: 'checking', label: title });
      const watched = [...new Set(known.map(({ path }) => path))];
      const changes = { earlier: new Map(files), original, watched };
      const { errors, unchecked } = await server.ask(
        WAIT_SECONDS,
        (client) => errorsAfter(server, client, changes),
        run.signal,
      );
      const fresh = without(errors, known);
      const left = errors.filter((error) => !fresh.includes(error));
      told.set(server, [...errors, ...known.filter(({ path }) => unchecked.includes(path))]);
      if (fresh.length > 0) {
        count += fresh.length;
        lists.push(listErrors(fresh));
        notes.push(fillPrompt(setup.prompts, 'new-errors', { server: title, errors: listErrors(fresh) }));
      }
      if (unchecked.length > 0)
        notes.push(
          fillPrompt(setup.prompts, 'errors-partly', { server: title, files: plural(unchecked.length, 'file') }),
        );
      const where = [...new Set(left.map(({ path }) => path))].slice(0, MOST_SHOWN).join(', ');
      if (left.length > 0)
        notes.push(fillPrompt(setup.prompts, 'errors-left', { server: title, count: left.length, files: where }));
    } catch (error) {
      if (!(error instanceof NoAnswer)) throw error;
      if (run.isFirstTime(`unanswered ${title}`)) noticeOnceInChat(run, error.notice);
      notes.push(fillPrompt(setup.prompts, 'errors-unknown', { why: error.message }));
    }
  }
  return { notes, errors: count > 0 ? { summary: plural(count, 'new error'), detail: lists.join('\n') } : undefined };
}

/** An error of each file in turn, so that one file's do not hide the others'. */
function listErrors(errors: FileError[]): string {
  const files = [...Map.groupBy(errors, ({ path }) => path).values()];
  const turns = files.flatMap((some) => some.map((error, turn) => ({ error, turn })));
  const chosen = turns
    .sort((a, b) => a.turn - b.turn)
    .slice(0, MOST_SHOWN)
    .map(({ error }) => error);
  return [
    ...errors
      .filter((error) => chosen.includes(error))
      .map(
        ({ path, line, message }) => `${path}:${line}: ${shortLine(message.replace(/\s*\n\s*/g, ' '), MESSAGE_CHARS)}`,
      ),
    ...(errors.length > chosen.length ? [`And ${errors.length - chosen.length} more.`] : []),
  ].join('\n');
}
