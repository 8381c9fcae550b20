/** What a hook's answer does to the task, moment by moment. */
import { outputBytes } from '../agent/context.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { notice } from '../engine/recording.ts';
import type { Feature, Observed, Observer, Opinion } from '../engine/run.ts';
import type { Call, Intent, ToolResult } from '../protocol/tools.ts';
import { readFile } from '../tools/files/read.ts';
import { textOf } from '../workspace/journal.ts';
import type { Hook } from './config.ts';
import { fire, hooksOf, openBackground, type TaskHooks } from './fire.ts';
import { type Moment, payloadFor } from './payload.ts';
import { mergeOutcomes, type Outcome } from './run.ts';
import type { HookedCall } from './tool-view.ts';

/** How often Stop hooks may send the agent back in one step. */
export const STOP_CAP = 8;

/** For asking whether a hook would fire. */
const NO_SESSION = { chat: '', task: '', model: '', permissionMode: 'default' } as const;

/** By chat: its SessionStart has fired in this process, or is owed again after a compaction. */
type Sessions = Map<string, 'started' | 'compacted'>;

/** By chat: what its SessionStart hooks wrote to `CLAUDE_ENV_FILE`. */
type Exports = Map<string, string>;

export function openHooksFeature(): Feature {
  const sessions: Sessions = new Map();
  const exports: Exports = new Map();
  return { observer: () => hookObserver(sessions, exports) };
}

function paragraphs(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

function attributed({ chat }: Observed, text: string | undefined): string | undefined {
  return text && fillPrompt(chat.state.setup.prompts, 'hook-says', { text });
}

function pauseFor(reason: string | undefined): string | undefined {
  return reason && `A hook stopped the task: ${reason}`;
}

function remedied(missed: string | undefined): string | undefined {
  return missed && `${missed} Under Harness, or with "junior trust", you can trust it again or switch it off.`;
}

/** The hook that did not see this result may be the one that takes secrets out of it. */
function withheld({ chat }: Observed, result: ToolResult): ToolResult {
  return { ...result, text: fillPrompt(chat.state.setup.prompts, 'hook-missed'), seen: undefined };
}

function hooked({ hub }: Observed, call: Call): HookedCall {
  const own = call.own && { name: call.name, description: '', parameters: {}, readOnly: false, traits: call.own };
  return { ...call, tool: own ?? hub.tools().find(({ name }) => name === call.name) };
}

/** A guard or a formatter is written for one file a call. Only the call as it was made can be given other arguments. */
async function fireForCall(
  run: Observed,
  hooks: TaskHooks,
  call: Call,
  intent: Intent,
  momentOf: (call: HookedCall) => Moment,
): Promise<Outcome> {
  const made = hooked(run, call);
  const { hooks: forms, paths: [argument = ''] = [] } = made.tool?.traits ?? {};
  const changes = forms?.eachFile && intent.kind === 'change' ? intent.changes : [];
  const about = (path: unknown): HookedCall => {
    if (!call.own) return { ...made, args: { ...call.args, [argument]: path } };
    const content = textOf(run.place.workspace.blobs, changes.find((one) => one.path === path)?.after ?? null);
    return { ...made, args: { path, content: ('text' in content && content.text) || '' } };
  };
  const first = await fire(run, hooks, momentOf(call.own ? about(call.args.path) : made));
  const others: Outcome[] = [];
  for (const { path } of changes.filter((one) => one.path !== call.args[argument]))
    others.push(await fire(run, hooks, momentOf(about(path))));
  if (others.length === 0) return first;
  const all = mergeOutcomes([first, ...others], outputBytes(run.chat.working));
  const isAllowed = [first, ...others].every(({ permission }) => permission === 'allow');
  return {
    ...all,
    args: first.args,
    permission: all.permission === 'allow' && !isAllowed ? undefined : all.permission,
  };
}

/** A child is part of its owner's session, so only the hooks of its calls and compactions fire. */
function hookObserver(sessions: Sessions, exports: Exports): Observer {
  const hooks: TaskHooks = { background: openBackground(), consents: new Map() };
  /** What hooks had to tell the model at a moment when it had no message coming. The next tool result carries it. */
  let untold = '';

  function keep(outcome: Outcome): Outcome {
    untold = paragraphs(untold, outcome.context);
    return outcome;
  }

  async function startSession(run: Observed, source?: 'startup' | 'resume' | 'compact'): Promise<Outcome> {
    const outcome = await fire(run, hooks, source && { event: 'SessionStart', source });
    if (source) sessions.set(run.chat.id, 'started');
    if (outcome.exported) exports.set(run.chat.id, outcome.exported);
    run.place.shell.setPrelude(exports.get(run.chat.id) ?? '');
    return outcome;
  }

  async function opinionAt(
    run: Observed,
    event: 'PreToolUse' | 'PermissionRequest',
    call: Call,
    intent: Intent,
  ): Promise<Opinion> {
    const outcome = keep(await fireForCall(run, hooks, call, intent, (each) => ({ event, call: each })));
    const { halt, block = halt, permission, question, missed, args } = outcome;
    const asks = question ? `A hook asks: ${question}` : 'A hook asks you to approve this call.';
    return {
      deny: block && fillPrompt(run.chat.state.setup.prompts, 'hook-blocked', { reason: block }),
      ask: permission === 'ask' ? asks : missed,
      allow: permission === 'allow' && !missed,
      args,
      pause: pauseFor(halt),
    };
  }

  return {
    async starting(run) {
      // A task that goes on in another process has lost what its hooks exported.
      const { id, state, working } = run.chat;
      if (!state.owner && !sessions.has(id) && working.task.node !== 'brief') keep(await startSession(run, 'resume'));
      return undefined;
    },

    async briefing(run) {
      const { id, state, working } = run.chat;
      if (state.owner) return undefined;
      const source = state.messages.length === 0 ? 'startup' : sessions.has(id) ? undefined : 'resume';
      const session = await startSession(run, source);
      const prompt = session.halt
        ? session
        : await fire(run, hooks, { event: 'UserPromptSubmit', prompt: working.task.request.text });
      const refusal = prompt.halt ?? prompt.block ?? remedied(prompt.missed);
      if (!refusal) return { do: 'go-on', text: attributed(run, paragraphs(session.context, prompt.context)) };
      notice(run, `A hook refused the request: ${refusal}`);
      return { do: 'refuse' };
    },

    async hearing(run, prompt) {
      const outcome = await fire(run, hooks, { event: 'UserPromptSubmit', prompt });
      const { halt, missed, block = halt ?? remedied(missed), context } = outcome;
      if (block === undefined) return { do: 'go-on', text: attributed(run, context) };
      notice(run, `A hook refused the message: ${block}`);
      return { do: 'refuse' };
    },

    async watchesReads(run) {
      const { hooks: all, trust, root } = await hooksOf(run, hooks);
      const call = hooked(run, { id: '', name: readFile.name, args: { path: '.' } });
      const moments: Moment[] = [
        { event: 'PreToolUse', call },
        { event: 'PostToolUse', call, result: { text: '' } },
      ];
      // A condition may be about some files only, so it is left aside.
      const watches = ({ definition }: Hook): boolean =>
        moments.some((moment) => payloadFor({ ...definition, condition: undefined }, moment, NO_SESSION, root));
      return all.some((hook) => trust.knows(hook) && watches(hook));
    },

    beforeCall: (run, call, intent) => opinionAt(run, 'PreToolUse', call, intent),
    asking: (run, call, intent) => opinionAt(run, 'PermissionRequest', call, intent),

    async afterCall(run, { call, intent }, result) {
      if (sessions.get(run.chat.id) === 'compacted') keep(await startSession(run, 'compact'));
      const momentOf = (each: HookedCall): Moment => ({ event: 'PostToolUse', call: each, result });
      const { halt, block, replacement, context, missed } = await fireForCall(run, hooks, call, intent, momentOf);
      if (missed)
        return { result: withheld(run, result), pause: `A result was kept from the model. ${remedied(missed)}` };
      const added = paragraphs(untold, block === replacement ? undefined : block, context);
      untold = '';
      const text = paragraphs(replacement ?? result.text, attributed(run, added));
      return { result: { ...result, text }, pause: pauseFor(halt) };
    },

    stoppedAfterCall(run, { call }, result) {
      const moment = { event: 'PostToolUse', call: hooked(run, call), result } as const;
      const { hooks: all = [], trust } = hooks.read?.hooks ?? {};
      const isDue = (hook: Hook): unknown =>
        trust?.knows(hook) &&
        !hook.definition.background &&
        payloadFor(hook.definition, moment, NO_SESSION, run.place.workspace.root);
      return all.some(isDue) ? withheld(run, result) : result;
    },

    async stepEnding(run) {
      const { task, setup, owner } = run.chat.working;
      if (owner) return undefined;
      const { halt, block, missed } = keep(
        await fire(run, hooks, { event: 'Stop', active: task.sentBack.hook > 0, message: task.closing }),
      );
      if (halt) notice(run, `A hook ended the step: ${halt}`);
      if (halt || !block) return missed ? { do: 'go-on', failing: true } : undefined;
      const text = paragraphs(fillPrompt(setup.prompts, 'hook-continue'), attributed(run, block));
      if (task.sentBack.hook < STOP_CAP) return { do: 'send-back', why: 'hook', text };
      notice(run, `A Stop hook sent the agent back ${STOP_CAP} times, and still objects: ${block}`);
      return { do: 'go-on', failing: true };
    },

    async taskEnding(run) {
      await hooks.background.wait(run.signal);
      await fire(run, hooks);
      return undefined;
    },

    async compacting(run) {
      const trigger = run.chat.working.task.request.compact ? 'manual' : 'auto';
      const { halt, block = halt } = await fire(run, hooks, { event: 'PreCompact', trigger });
      const message = pauseFor(block);
      if (!message && !run.chat.state.owner) sessions.set(run.chat.id, 'compacted');
      return message ? { do: 'pause', message } : undefined;
    },
  };
}
