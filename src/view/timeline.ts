import type { Approval } from '../protocol/approvals.ts';
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import { linesIn } from '../protocol/files.ts';
import { withImages } from '../protocol/images.ts';
import type { Note, Row, RowBody, RowOf, Thought, Timeline, ToolUse } from '../protocol/timeline.ts';
import type { ToolSpec } from '../protocol/tools.ts';
import { followRound } from './attempts.ts';
import { describeCall, traitsOf } from './calls.ts';
import { isOwnWork } from './changes.ts';
import { withFailingHooks } from './checks.ts';
import { noteOf } from './notes.ts';

/** What the fold has to remember. */
type Fold = {
  tools: ToolSpec[];
  /** The task's, so far. */
  events: ChatEvent[];
  rows: Row[];
  plan: string[];
  /** The index of the current step. A new plan replaces it and those after it. */
  position: number;
  queued: EventOf<'message.queued'>[];
  /** The task's replies, each with the key of its row. */
  replies: (EventOf<'model.replied'> & { key: string })[];
  step?: RowOf<'step'>;
  /** When the task was briefed. */
  briefedAt?: number;
  round?: RowOf<'attempts'>;
  tool?: ToolUse;
  asked?: Approval;
  /** The model call that has no reply yet. */
  requested?: ChatEvent;
};

/** Nothing carries over from one task to the next, so events that begin with a task fold as in the whole chat. */
export function timelineOf(events: ChatEvent[], tools: ToolSpec[]): Timeline {
  const tasks: Fold[] = [];
  for (const event of events) {
    let fold = tasks.at(-1);
    if (!fold || event.type === 'task.started') {
      fold = { tools, events: [], rows: [], plan: [], position: 0, queued: [], replies: [] };
      tasks.push(fold);
    }
    fold.events.push(event);
    if (fold.round?.running) followRound(fold.round, event);
    const body = foldEvent(fold, event);
    if (body) add(fold, event, body);
    const note = noteOf(event);
    // A job's log changes before every call.
    if (event.type === 'files.changed' && event.by === 'job')
      fold.rows = fold.rows.filter((row) => row.kind !== 'note' || !isSameNote(row.note, note));
    if (note) add(fold, event, { kind: 'note', note });
  }
  const { requested, step, asked } = tasks.at(-1) ?? {};
  return {
    rows: tasks.flatMap(({ rows }) => rows),
    stream: requested ? { kind: 'stream', id: requested.id, key: wordsKey(requested), within: step?.id } : null,
    askedCall: asked?.kind === 'call' ? describeCall(asked.call, tools) : null,
    reopenable: reopenPoint(events) !== null,
  };
}

const isSameNote = (one: Note, other: Note | null): boolean => one.text === other?.text && one.detail === other.detail;

/** The event to go on from, if the user ended the last task or rejected its plan, and nothing has happened since. */
export function reopenPoint(events: ChatEvent[]): number | null {
  const end = events.at(-1);
  if (end?.type !== 'task.finished' || end.outcome === 'done') return null;
  if (end.outcome === 'replaced') return end.parent;
  const asked = events.findLast(({ type }) => type === 'approval.requested' || type === 'task.started');
  if (asked?.type !== 'approval.requested' || asked.approval.kind !== 'plan') return null;
  return events.findLast(({ type }) => type === 'approval.decided')?.parent ?? null;
}

/** The model's last words with their start, where the output limit cut them and it went on in another reply. */
export function withCutStart(words: string, events: ChatEvent[]): string {
  const start = events.findLast(({ type }) => type === 'task.started')?.id ?? 0;
  const replies = events.filter((event) => event.type === 'model.replied').filter(({ id }) => id > start);
  const cut = lastAnswer(replies)
    .slice(0, -1)
    .map(({ reply }) => reply.text);
  // A model may also start over.
  return [...cut.filter((text) => !words.startsWith(text)), words].join('\n');
}

/** The last reply, after the cut-off ones that it continues. */
function lastAnswer<Replied extends EventOf<'model.replied'>>(replies: Replied[]): Replied[] {
  return replies.slice(replies.slice(0, -1).findLastIndex(({ reply }) => reply.fault !== 'cut-off') + 1);
}

function add(fold: Fold, { id }: ChatEvent, body: RowBody, key = `${id}-${body.kind}`): void {
  fold.rows.push({ ...body, id, key, within: fold.step?.id });
}

/** A reply keeps one key as a stream, as stored text and as the final answer, so a long one is laid out only once. */
function wordsKey(requested: ChatEvent): string {
  return `${requested.id}-words`;
}

function addLook(fold: Fold, event: ChatEvent, item: ToolUse | Thought): null {
  const last = fold.rows.at(-1);
  if (last?.kind === 'looks' && last.within === fold.step?.id) last.items.push(item);
  else add(fold, event, { kind: 'looks', items: [item] });
  return null;
}

/** Updates the rows so far, and gives the event's own row if it is a plain one. */
function foldEvent(fold: Fold, event: ChatEvent): RowBody | null {
  switch (event.type) {
    case 'task.started':
      return { kind: 'request', event };
    case 'task.briefed':
      fold.briefedAt = event.at;
      return null;
    case 'goal.ran':
      return { kind: 'goal', run: event.run };
    case 'attempts.started': {
      const { id, at: round, from, count } = event;
      const place = { id, key: `${id}-attempts`, within: fold.step?.id };
      fold.round = { kind: 'attempts', ...place, round, from, count, attempts: [], running: true };
      fold.rows.push(fold.round);
      return null;
    }
    case 'task.checked':
      fold.step = undefined;
      return null;
    case 'task.finished':
      return finishTask(fold, withFailingHooks(event, fold.events));
    case 'message.queued':
      fold.queued.push(event);
      return null;
    case 'message.delivered': {
      const { text, images } = fold.queued.shift() ?? {};
      if (!text) return null;
      return event.refused ? { kind: 'unsent', text } : { kind: 'feedback', text, ...withImages(images) };
    }
    case 'request.edited':
      return { kind: 'feedback', text: event.text };
    case 'model.requested':
      fold.requested = event;
      return null;
    case 'model.replied': {
      const { reasoning, text } = event.reply;
      const key = wordsKey(fold.requested ?? event);
      if (reasoning.trim()) addLook(fold, event, { id: event.id, reasoning });
      if (text.trim()) add(fold, event, { kind: 'text', text }, key);
      fold.replies.push({ ...event, key });
      fold.requested = undefined;
      return null;
    }
    case 'model.stopped':
      add(fold, event, { kind: 'text', text: event.text }, wordsKey(fold.requested ?? event));
      fold.requested = undefined;
      return null;
    case 'approval.requested':
      fold.asked = event.approval;
      return null;
    case 'approval.decided':
      return decide(fold, event);
    case 'step.started': {
      const { id, index } = event;
      const text = fold.plan[index] ?? '';
      fold.position = index;
      fold.step = { kind: 'step', id, key: `${id}-step`, event, text, status: 'running', added: 0, removed: 0 };
      fold.rows.push(fold.step);
      return null;
    }
    case 'step.ended':
      if (fold.step) Object.assign(fold.step, { status: event.failing ? 'failing' : 'done' }, event.lines);
      return null;
    case 'tool.started': {
      const { call, intent } = event;
      // An explorer goes on where it was interrupted.
      if (intent.kind === 'explore' && fold.tool?.call.id === call.id && !fold.tool.end) return null;
      fold.tool = { call, words: describeCall(call, fold.tools), intent, changes: [], checks: [] };
      if (intent.kind === 'read') return addLook(fold, event, fold.tool);
      if (intent.kind === 'job' && intent.stop)
        fold.tool.words = { ...fold.tool.words, asked: 'Stop job', done: 'Stopped job' };
      return intent.kind === 'plan' || intent.kind === 'finish' ? null : { kind: 'tool', tool: fold.tool };
    }
    case 'tool.finished':
      return finishTool(fold, event);
    case 'files.changed':
      if (!isOwnWork(event)) return null;
      if (fold.step) Object.assign(fold.step, linesIn([fold.step, ...event.changes]));
      if (fold.tool && (event.by === 'tool' || event.by === 'command'))
        fold.tool.changes = fold.tool.changes.concat(event.changes);
      return null;
    case 'check.ran': {
      const last = fold.rows.at(-1);
      const ofEdit = event.run.level === 'edit' && fold.tool?.changes.length && fold.tool.checks;
      const runs = ofEdit || (last?.kind === 'checks' && last.runs);
      if (!runs) return { kind: 'checks', runs: [event.run] };
      runs.push(event.run);
      return null;
    }
    case 'chat.rewound': {
      if (event.conversation) fold.step = undefined;
      // A rewind keeps one row, however often it is undone and redone.
      const isSame = (row: Row): boolean =>
        row.kind === 'rewound' && (row.event.turns ?? row.event).at === event.turns?.at;
      fold.rows = fold.rows.filter((row) => !isSame(row));
      return { kind: 'rewound', event };
    }
    case 'write.refused':
    case 'refs.moved':
    case 'chat.opened':
    case 'chat.configured':
    case 'chat.inherited':
    case 'goal.set':
    case 'attempt.ended':
    case 'attempts.ended':
    case 'attempt.taken':
    case 'task.paused':
    case 'task.resumed':
    case 'model.chosen':
    case 'model.failed':
    case 'model.nudged':
    case 'model.consulted':
    case 'context.compacted':
    case 'command.released':
    case 'access.decided':
    case 'child.started':
    case 'child.finished':
    case 'guide.loaded':
    case 'hook.ran':
    case 'review.started':
    case 'review.finished':
    case 'task.reopened':
    case 'review.dismissed':
    case 'review.reopened':
    case 'review.sent':
    case 'notice.raised':
      return null;
  }
}

/** The answer is the model's last reply. It is shown once and whole, outside any step that may fold. */
function finishTask(fold: Fold, event: EventOf<'task.finished'>): RowBody | null {
  fold.step = undefined;
  // After a task that is done, what is queued starts the next one.
  if (event.outcome !== 'done' && fold.queued.length > 0)
    add(fold, event, { kind: 'unsent', text: fold.queued.map(({ text }) => text).join('\n\n') });
  const said = fold.replies.slice(0, fold.replies.findLastIndex(({ reply }) => reply.text.trim()) + 1);
  const last = said.at(-1);
  const from = fold.plan.length === 0 && event.files.length > 0 ? fold.briefedAt : undefined;
  if (last?.reply.text.trim() !== event.answer.trim()) return { kind: 'finish', event, from };
  const keys = lastAnswer(said).map(({ key }) => key);
  fold.rows = fold.rows.filter(({ key }) => !keys.includes(key));
  add(fold, event, { kind: 'finish', event: { ...event, answer: withCutStart(event.answer, said) }, from }, last.key);
  return null;
}

function decide(fold: Fold, event: EventOf<'approval.decided'>): RowBody | null {
  const { decision } = event;
  if (fold.asked?.kind === 'plan') {
    const steps = (decision.verdict === 'approve' && decision.steps) || fold.asked.steps;
    if (decision.verdict === 'approve') fold.plan = [...fold.plan.slice(0, fold.position), ...steps];
    else add(fold, event, { kind: 'plan', steps });
  }
  if (fold.asked?.kind === 'question') add(fold, event, { kind: 'text', text: fold.asked.question });
  if (decision.verdict !== 'revise' || fold.asked?.kind === 'call') return null;
  if (fold.asked?.kind === 'step' && fold.step) fold.step.status = 'running';
  // Of very long words the decision holds only the start, and the whole is queued.
  return fold.queued.at(-1)?.text.startsWith(decision.feedback) ? null : { kind: 'feedback', text: decision.feedback };
}

function finishTool(fold: Fold, end: EventOf<'tool.finished'>): RowBody | null {
  if (fold.tool?.call.id === end.call.id && !fold.tool.end) {
    fold.tool.end = end;
    // With no step, the summary is the task's answer.
    const { finish } = end.result;
    if (finish) return fold.step && !finish.blocked ? { kind: 'text', text: finish.summary } : null;
    const last = fold.rows.at(-1);
    if (!end.result.failed || last?.kind !== 'looks' || last.items.at(-1) !== fold.tool) return null;
    // A failure stays open, so a failed read leaves its fold.
    last.items.pop();
    if (last.items.length === 0) fold.rows.pop();
  } else {
    fold.tool = { call: end.call, words: describeCall(end.call, fold.tools), end, changes: [], checks: [] };
  }
  if (end.outcome === 'cached') return addLook(fold, end, fold.tool);
  const isPlan = traitsOf(end.call, fold.tools)?.intent === 'plan' && end.outcome !== 'invalid';
  return isPlan ? null : { kind: 'tool', tool: fold.tool };
}
