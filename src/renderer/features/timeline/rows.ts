import type { Approval } from '../../../protocol/approvals.ts';
import type { StepView } from '../../../protocol/chats.ts';
import type { CheckRun } from '../../../protocol/checks.ts';
import type { ChatEvent, EventOf } from '../../../protocol/events.ts';
import type { FileChange, Uncovered } from '../../../protocol/files.ts';
import type { Call, Intent } from '../../../protocol/tools.ts';
import { type Note, noteOf } from './notes.ts';

export type Tool = {
  call: Call;
  intent?: Intent;
  end?: EventOf<'tool.finished'>;
  changes: FileChange[];
  uncovered: Uncovered[];
  checks: CheckRun[];
};

export type Thought = { id: number; reasoning: string };

export type Step = StepView & { index: number; event?: EventOf<'step.started'>; last: number };

type Body =
  | { kind: 'request'; event: EventOf<'task.started'> }
  | { kind: 'feedback'; text: string }
  | { kind: 'step'; step: Step; open?: boolean }
  | { kind: 'text'; text: string }
  /** The reply that is being written. */
  | { kind: 'stream' }
  /** Reads and reasoning, which fold to one line. */
  | { kind: 'looks'; items: (Tool | Thought)[] }
  | { kind: 'tool'; tool: Tool }
  | { kind: 'plan'; steps: string[] }
  | { kind: 'checks'; runs: CheckRun[] }
  | { kind: 'note'; note: Note }
  | { kind: 'rewound'; event: EventOf<'chat.rewound'> }
  | { kind: 'finish'; event: EventOf<'task.finished'> };

/** `within` is the step whose heading the row stands under. */
export type Row = Body & { key: string; within?: Step };

/** What the walk through the events has to remember. */
type Walk = {
  rows: Row[];
  plan: string[];
  /** The step in hand. A new plan replaces it and those after it. */
  position: number;
  queued: string[];
  step?: Step;
  tool?: Tool;
  asked?: Approval;
  /** The model call that has no reply yet. */
  requested?: ChatEvent;
};

/** The whole timeline, with no step folded. The events may start anywhere in a chat. */
export function timelineRows(events: readonly ChatEvent[], streaming = false): Row[] {
  const walk: Walk = { rows: [], plan: [], position: 0, queued: [] };
  for (const event of events) {
    if (walk.step) walk.step.last = event.id;
    visit(walk, event);
    const note = noteOf(event);
    if (note) add(walk, event, { kind: 'note', note });
  }
  if (streaming && walk.requested) add(walk, walk.requested, { kind: 'stream' }, wordsKey(walk.requested));
  return walk.rows;
}

function add(walk: Walk, event: ChatEvent, body: Body, key = `${event.id}-${body.kind}`): void {
  walk.rows.push({ ...body, key, within: walk.step });
}

/** A reply keeps one key as a stream, as stored text and as the final answer, so a long one is laid out only once. */
function wordsKey(requested: ChatEvent): string {
  return `${requested.id}-words`;
}

function addLook(walk: Walk, event: ChatEvent, item: Tool | Thought): void {
  const last = walk.rows.at(-1);
  if (last?.kind === 'looks' && last.within === walk.step) last.items.push(item);
  else add(walk, event, { kind: 'looks', items: [item] });
}

function visit(walk: Walk, event: ChatEvent): void {
  switch (event.type) {
    case 'task.started':
      Object.assign(walk, { plan: [], position: 0, queued: [], step: undefined, tool: undefined });
      add(walk, event, { kind: 'request', event });
      break;
    case 'task.checked':
      walk.step = undefined;
      break;
    case 'task.finished': {
      walk.step = undefined;
      // The answer is the model's last reply, and is shown once, outside any step that may fold.
      const said = walk.rows.findLastIndex(({ kind }) => kind === 'text' || kind === 'request');
      const row = walk.rows[said];
      const isAnswer = row?.kind === 'text' && row.text.trim() === event.answer.trim();
      if (isAnswer) walk.rows.splice(said, 1);
      add(walk, event, { kind: 'finish', event }, isAnswer ? row.key : undefined);
      break;
    }
    case 'message.queued':
      walk.queued.push(event.text);
      break;
    case 'message.delivered': {
      const text = walk.queued.shift();
      if (text && !event.refused) add(walk, event, { kind: 'feedback', text });
      break;
    }
    case 'request.edited':
      add(walk, event, { kind: 'feedback', text: event.text });
      break;
    case 'model.requested':
      walk.requested = event;
      break;
    case 'model.replied': {
      const { reasoning, text } = event.reply;
      if (reasoning.trim()) addLook(walk, event, { id: event.id, reasoning });
      if (text.trim()) add(walk, event, { kind: 'text', text }, wordsKey(walk.requested ?? event));
      walk.requested = undefined;
      break;
    }
    case 'approval.requested':
      walk.asked = event.approval;
      break;
    case 'approval.decided':
      decide(walk, event);
      break;
    case 'step.started':
      startStep(walk, event);
      break;
    case 'step.ended':
      if (walk.step) Object.assign(walk.step, { status: event.failing ? 'failing' : 'done' }, event.lines);
      break;
    case 'tool.started':
      walk.tool = { call: event.call, intent: event.intent, changes: [], uncovered: [], checks: [] };
      if (event.intent.kind === 'read') addLook(walk, event, walk.tool);
      else if (event.intent.kind !== 'plan') add(walk, event, { kind: 'tool', tool: walk.tool });
      break;
    case 'tool.finished':
      finishTool(walk, event);
      break;
    case 'files.changed':
      recordChanges(walk, event);
      break;
    case 'check.ran': {
      const last = walk.rows.at(-1);
      if (event.run.level === 'edit' && walk.tool?.changes.length) walk.tool.checks.push(event.run);
      else if (last?.kind === 'checks') last.runs.push(event.run);
      else add(walk, event, { kind: 'checks', runs: [event.run] });
      break;
    }
    case 'chat.rewound':
      if (event.conversation) walk.step = undefined;
      add(walk, event, { kind: 'rewound', event });
      break;
  }
}

function decide(walk: Walk, event: EventOf<'approval.decided'>): void {
  const { decision } = event;
  if (walk.asked?.kind === 'plan') {
    const steps = (decision.verdict === 'approve' && decision.steps) || walk.asked.steps;
    if (decision.verdict === 'approve') walk.plan = [...walk.plan.slice(0, walk.position), ...steps];
    else add(walk, event, { kind: 'plan', steps });
  }
  if (decision.verdict === 'revise' && walk.asked?.kind !== 'call') {
    add(walk, event, { kind: 'feedback', text: decision.feedback });
    if (walk.asked?.kind === 'step' && walk.step) walk.step.status = 'running';
  }
}

function startStep(walk: Walk, event: EventOf<'step.started'>): void {
  walk.step = undefined;
  walk.position = event.index;
  const step: Step = {
    index: event.index,
    text: walk.plan[event.index] ?? '',
    status: 'running',
    added: 0,
    removed: 0,
    event,
    last: event.id,
  };
  add(walk, event, { kind: 'step', step });
  walk.step = step;
}

function finishTool(walk: Walk, end: EventOf<'tool.finished'>): void {
  if (walk.tool?.call.id === end.call.id && !walk.tool.end) {
    walk.tool.end = end;
    const last = walk.rows.at(-1);
    if (!end.result.failed || last?.kind !== 'looks' || last.items.at(-1) !== walk.tool) return;
    // A failure stays open, so a failed read leaves its fold.
    last.items.pop();
    if (last.items.length === 0) walk.rows.pop();
  } else {
    walk.tool = { call: end.call, end, changes: [], uncovered: [], checks: [] };
  }
  if (end.outcome === 'cached') addLook(walk, end, walk.tool);
  else if (end.call.name !== 'plan' || end.outcome === 'invalid') add(walk, end, { kind: 'tool', tool: walk.tool });
}

function recordChanges({ step, tool }: Walk, event: EventOf<'files.changed'>): void {
  if (event.by === 'rewind' || event.by === 'applied') return;
  if (step) {
    for (const { added, removed } of event.changes) {
      step.added += added;
      step.removed += removed;
    }
  }
  if (tool && (event.by === 'tool' || event.by === 'command')) {
    tool.changes = tool.changes.concat(event.changes);
    tool.uncovered = tool.uncovered.concat(event.uncovered ?? []);
  }
}
