/**
 * Release 1's reducer, cut down to what decided the words of a request. It is frozen: it reads old chats as they were
 * read when they were sent, keyword rules and all, and nothing here runs for a new one.
 */
import { hash } from 'node:crypto';
import type { Approval, Decision } from '../../protocol/approvals.ts';
import type { EventBody, Setup, Told } from '../../protocol/events.ts';
import type { ModelSetup, WireRequest } from '../../protocol/model.ts';
import type { Call } from '../../protocol/tools.ts';

export type Offer = { tools: string[]; message: boolean; paging: boolean };

export type OldEvent =
  | Exclude<EventBody, { type: 'model.requested' | 'model.nudged' }>
  | { type: 'model.requested'; hash: string; estimate: number; offer?: Offer }
  | { type: 'model.nudged'; why: string; text: string };
type Old<Type extends OldEvent['type']> = Extract<OldEvent, { type: Type }>;

type Content =
  | { role: 'user'; text: string }
  | { role: 'assistant'; text: string; reasoning: string; calls: Call[] }
  | { role: 'tool'; call: Call; text: string };
export type Message = Content & { tokens: number };

type Progress = { known: string[]; repeating: boolean; changed: boolean };

type Task = {
  text: string;
  planner: boolean;
  planForced: boolean;
  corrected: boolean;
  changed: boolean;
  journalled: boolean;
  steps: string[];
  step: number;
  calls: Call[];
  running?: string;
  waiting?: Approval;
  progress: Progress;
};

export type Conversation = {
  setup?: Setup;
  model?: ModelSetup;
  outputTokens: number;
  messages: Message[];
  sent: number;
  estimate: number;
  density: number;
  overflowedAt?: number;
  counted?: number;
  queued: string[];
  task?: Task;
  request?: WireRequest;
};

type Working = Conversation & Required<Pick<Conversation, 'setup' | 'model' | 'task'>>;

export const START: Conversation = { outputTokens: 16_384, messages: [], sent: 0, estimate: 0, density: 1, queued: [] };
const NO_PROGRESS: Progress = { known: [], repeating: false, changed: false };

const NAMES_COMMIT = /\bcommit\b|коммит|提交/i;
const ASKS =
  /^(?:what|which|who|how|where|when|why|что|как|кто|где|когда|почему|сколько)(?! about| not| don)|什么|多少|谁|哪/i;
const ONE_QUESTION = /^(?!.*\. )[^?？!。\n]*[?？]$/;
const EDITS_IN_PLACE = /^(?:sed|perl) (?:-\w+ )*-\w*i\b/;
const CLOCK_READINGS = /\d+(?:\.\d+)?\s?(?:ms|s|sec|seconds)\b|\d\d:\d\d:\d\d(?:\.\d+)?/g;
const NO_NEWS = ['edit_file', 'write_file', 'move_file', 'delete_file', 'git_commit', 'remember', 'plan'];

const tokensOf = (text: string): number => Math.ceil(Buffer.byteLength(text) / 3.4);
const digest = (text: string): string => hash('sha1', text, 'base64url').slice(0, 12);
const numbered = (lines: string[]): string => lines.map((line, index) => `${index + 1}. ${line}`).join('\n');

/** A chat of release 1 holds every prompt in its setup. */
export function fill({ prompts }: Setup, name: string, values: Record<string, string | number> = {}): string {
  return (prompts[name] ?? '')
    .replace(/\{(\w+)\}/g, (whole, key: string) => (Object.hasOwn(values, key) ? String(values[key]) : whole))
    .trim();
}

export function isWorking(state: Conversation): state is Working {
  return state.task !== undefined && state.setup !== undefined && state.model !== undefined;
}

function sizeOf({ setup, model, messages, density }: Working): number {
  const tools = model.calls === 'constrained' ? (setup.prompts.constrained ?? '') : JSON.stringify(setup.tools);
  const fixed = tokensOf(setup.system) + (setup.tools.length > 0 ? tokensOf(tools) : 0);
  return Math.ceil(messages.reduce((sum, { tokens }) => sum + tokens, fixed) * density);
}

export function roomForReply(state: Working): number {
  const window = Math.min(state.model.context, state.overflowedAt ?? Number.POSITIVE_INFINITY);
  return Math.min(state.outputTokens, window - sizeOf(state) - Math.ceil(window * 0.03));
}

function message(content: Content): Message {
  const { calls = [], reasoning = '' } = content.role === 'assistant' ? content : {};
  const ofCalls = calls.reduce((sum, call) => sum + 12 + tokensOf(call.name + JSON.stringify(call.args)), 0);
  return { ...content, tokens: 12 + tokensOf(content.text + reasoning) + ofCalls };
}

function push(state: Working, content: Content): Working {
  return { ...state, messages: [...state.messages, message(content)] };
}

function amend(state: Working, change: Partial<Task>): Working {
  return { ...state, task: { ...state.task, ...change } };
}

function add(state: Working, told: Told): Working {
  const { messages, sent, task } = state;
  if (told.as === 'result') {
    const [call, ...calls] = task.calls;
    return call ? amend(push(state, { role: 'tool', call, text: told.text }), { calls }) : state;
  }
  const last = messages.at(-1);
  const joins =
    last && messages.length > sent && (last.role === 'user' || (last.role === 'tool' && told.as === 'note'));
  if (!joins) return push(state, { role: 'user', text: told.text });
  return { ...state, messages: messages.with(-1, message({ ...last, text: `${last.text}\n\n${told.text}` })) };
}

/** `fields` are what the event gains in format 2. */
type Followed = { next: Conversation; fields?: object };

function telling(state: Working, told: Told[]): Followed & { next: Working } {
  return { next: told.reduce(add, state), fields: told.length > 0 ? { told } : undefined };
}

function results({ task }: Working, textOf: (call: Call, at: number) => string): Told[] {
  return task.calls.map((call, at) => ({ as: 'result', call: call.id, text: textOf(call, at) }));
}

export function follow(state: Conversation, event: OldEvent): Followed {
  if (event.type === 'chat.configured') return { next: { ...state, setup: event.setup } };
  if (event.type === 'message.queued') return { next: { ...state, queued: [...state.queued, event.text] } };
  if (event.type === 'model.chosen') {
    const { model, limits } = event;
    const same = model.name === state.model?.name && model.context === state.model.context;
    const learned = same ? {} : { density: 1, overflowedAt: undefined };
    return { next: { ...state, ...learned, model, outputTokens: limits.outputTokens } };
  }
  if (event.type === 'task.started') {
    const flags = { planForced: false, corrected: false, changed: false, journalled: false };
    const task = { ...flags, text: event.text, planner: event.planning, steps: [], step: 0, calls: [] };
    return { next: { ...state, task: { ...task, progress: NO_PROGRESS }, queued: [] } };
  }
  if (event.type === 'task.finished' && state.task) {
    const why = ({ id }: Call): string => (id === state.task?.running ? 'unknown' : 'skipped');
    const { next, fields }: Followed = isWorking(state)
      ? telling(
          state,
          results(state, (call) => fill(state.setup, why(call))),
        )
      : { next: state };
    return { next: { ...next, task: undefined, queued: event.outcome === 'done' ? state.queued : [] }, fields };
  }
  return isWorking(state) ? followInTask(state, event) : { next: state };
}

function followInTask(state: Working, event: OldEvent): Followed {
  const { task, setup } = state;
  if (event.type === 'task.briefed') return { next: add(state, { as: 'user', text: event.text }) };
  if (event.type === 'request.edited') return { next: editRequest(state, event.text) };
  if (event.type === 'model.requested')
    return { next: { ...state, sent: state.messages.length, estimate: event.estimate } };
  if (event.type === 'model.replied') return followReply(state, event);
  if (event.type === 'model.failed') return { next: followFailure(state, event) };
  if (event.type === 'approval.requested') return { next: amend(state, { waiting: event.approval }) };
  if (event.type === 'approval.decided' && task.waiting) return followDecision(state, task.waiting, event.decision);
  if (event.type === 'tool.started') return { next: amend(state, { running: event.call.id, journalled: false }) };
  if (event.type === 'tool.finished') return followResult(state, event);
  if (event.type === 'task.resumed') {
    const steppedIn = state.queued.length > 0 && !task.running && !task.waiting;
    const told = steppedIn ? results(state, () => fill(setup, 'skipped')) : [];
    return telling(amend(state, { progress: NO_PROGRESS }), told);
  }
  if (event.type === 'message.delivered') {
    const [said, ...queued] = state.queued;
    if (said === undefined || event.refused) return { next: { ...state, queued } };
    const told = add({ ...state, queued }, { as: 'user', text: event.added ? `${event.added}\n\n${said}` : said });
    return { next: amend(told, { corrected: true, progress: NO_PROGRESS }) };
  }
  if (event.type === 'model.nudged') {
    const change = {
      planForced: task.planForced || event.why === 'plan',
      planner: task.planner && event.why !== 'answer',
    };
    return { next: amend(add(state, { as: 'note', text: event.text }), change) };
  }
  if (event.type === 'context.compacted') {
    const kept = state.messages.slice(state.messages.length - event.kept);
    return { next: { ...state, messages: [message({ role: 'user', text: event.text }), ...kept], sent: 0 } };
  }
  if (event.type === 'step.started') {
    const step = task.steps[event.index] ?? '';
    const prompt = fill(setup, 'step', { number: event.index + 1, count: task.steps.length, step });
    const text = NAMES_COMMIT.test(step) ? `${prompt} ${fill(setup, 'step-commit')}` : prompt;
    return telling(amend(state, { step: event.index, progress: NO_PROGRESS }), [{ as: 'note', text }]);
  }
  if (event.type === 'files.changed' && event.by !== 'applied') {
    const { by, changes } = event;
    const marks = changes.map(({ path, after }) => digest(`${path}\0${after?.hash}`));
    const fresh = marks.filter((mark) => !task.progress.known.includes(mark));
    const known = [...task.progress.known, ...fresh].slice(-600);
    return {
      next: amend(state, {
        changed: task.changed || changes.length > 0,
        journalled: task.journalled || by === 'tool' || by === 'command',
        progress: fresh.length > 0 ? { ...task.progress, known, changed: true } : task.progress,
      }),
    };
  }
  return { next: state };
}

function editRequest(state: Working, text: string): Working {
  const reword = (old: string): string =>
    `\n${old}\n`.replace(`\n${state.task.text}\n`, () => `\n${text}\n`).slice(1, -1);
  const at = state.messages.findLastIndex((old) => old.role === 'user' && reword(old.text) !== old.text);
  const messages = state.messages.map((old, index) =>
    index === at ? message({ ...old, text: reword(old.text) }) : old,
  );
  return amend({ ...state, messages }, { text });
}

function followReply(state: Working, { reply, usage }: Old<'model.replied'>): Followed {
  const { calls, fault } = reply;
  const reasoning = state.model.replayReasoning && (!fault || calls.length > 0) ? reply.reasoning : '';
  const text = (fault === 'runaway' || fault === 'malformed' ? '' : reply.text) || (calls.length > 0 ? '' : '…');
  const kept = { ...(text !== reply.text && { text }), ...(reasoning !== reply.reasoning && { reasoning }) };
  const replied = push(state, { role: 'assistant', text, reasoning, calls });
  return {
    next: amend(
      { ...replied, density: densityAfter(state, usage?.prompt), counted: usage?.prompt },
      { calls, planForced: false },
    ),
    fields: Object.keys(kept).length > 0 ? { kept } : undefined,
  };
}

function densityAfter({ density, estimate, counted: last }: Working, counted: number | undefined): number {
  if (counted === undefined) return density;
  if (counted === last) return 1;
  return counted > estimate * 3 || counted < estimate * 0.45 ? density : counted / estimate;
}

function followFailure(state: Working, { failure: { kind, context } }: Old<'model.failed'>): Working {
  if (kind !== 'overflow') return state;
  if (context === undefined)
    return { ...state, overflowedAt: Math.floor(sizeOf(state) + Math.max(0, roomForReply(state)) * 0.4) };
  if (context < (state.overflowedAt ?? state.model.context)) return { ...state, overflowedAt: context };
  return { ...state, density: state.density * 1.3 };
}

function followDecision(before: Working, approval: Approval, decision: Decision): Followed {
  const { verdict } = decision;
  const { setup, task } = before;
  const said = verdict === 'revise' ? decision.feedback : verdict === 'reject' ? (decision.reason ?? '') : '';
  const state = amend(before, { waiting: undefined, ...(said && { corrected: true, progress: NO_PROGRESS }) });
  if (approval.kind === 'plan') {
    const texts = (verdict === 'approve' && decision.steps) || approval.steps;
    const steps = numbered(texts);
    const answer = {
      approve: fill(setup, steps === numbered(approval.steps) ? 'plan-approved' : 'plan-edited', { steps }),
      revise: fill(setup, 'plan-revise', { feedback: said }),
      reject: fill(setup, 'plan-rejected', { reason: said }),
    }[verdict];
    const planned = verdict === 'approve' ? { steps: [...task.steps.slice(0, task.step), ...texts] } : {};
    const told = results(state, (_, at) => (at === 0 ? answer : fill(setup, 'skipped')));
    return telling(amend(state, { ...planned, planner: verdict === 'revise' }), told);
  }
  if (verdict === 'revise' && (approval.kind === 'step' || approval.kind === 'findings')) {
    const text = fill(setup, approval.kind === 'step' ? 'step-rework' : 'findings', { feedback: said });
    return telling(amend(state, { planner: false }), [{ as: 'user', text }]);
  }
  const undone = approval.kind === 'step' && verdict === 'reject';
  return telling(state, undone ? [{ as: 'user', text: fill(setup, 'step-undone') }] : []);
}

function followResult(state: Working, finished: Old<'tool.finished'>): Followed {
  const { call, result, outcome } = finished;
  const { task } = state;
  const key = digest(call.name + JSON.stringify(Object.entries(call.args).sort(([a], [b]) => (a < b ? -1 : 1))));
  const news =
    outcome === 'cached' || NO_NEWS.includes(call.name) ? [] : [digest(key + result.text.replace(CLOCK_READINGS, ''))];
  const fresh = [key, ...news].filter((mark) => !task.progress.known.includes(mark));
  const progress =
    fresh.length > 0 || task.progress.changed
      ? { ...NO_PROGRESS, known: [...task.progress.known, ...fresh].slice(-600) }
      : { ...task.progress, repeating: true };
  const text = withHint(state, finished, progress.repeating && !task.progress.repeating);
  const calls = task.calls.filter(({ id }) => id !== call.id);
  const cut = text.includes('[junior: cut');
  return {
    next: amend(push(state, { role: 'tool', call, text }), { calls, progress, running: undefined, journalled: false }),
    fields: { result: { ...result, text, ...(cut && { cut }) } },
  };
}

function withHint(
  { task, setup }: Working,
  { call, result, outcome }: Old<'tool.finished'>,
  firstRepeat: boolean,
): string {
  const { text, failed } = result;
  const inPlace = call.name === 'run_command' && EDITS_IN_PLACE.test(String(call.args.command));
  if (inPlace && outcome === 'ran' && !failed && !task.journalled) return `${text}\n${fill(setup, 'no-change')}`;
  if (!firstRepeat || (outcome !== 'ran' && outcome !== 'cached')) return text;
  const line = task.text.slice(0, 1_200).replace(/\s+/g, ' ').trim();
  const request = line.length <= 300 ? line : `${line.slice(0, 299).toWellFormed()}…`;
  if (!task.corrected && !task.changed && ONE_QUESTION.test(task.text) && ASKS.test(task.text))
    return outcome === 'cached' ? fill(setup, 'answer-now', { request }) : `${text}\n${fill(setup, 'answer-next')}`;
  return task.planner ? `${text}\n${fill(setup, 'plan-next', { request })}` : text;
}
