/**
 * Gives an event the words that it adds to the conversation, just before it is stored. The reducer only appends them,
 * so a change here alters no chat that exists.
 */
import { type Approval, accessWords, type Decision, findingLines, wordsOfUser } from '../protocol/approvals.ts';
import type { EventBody, Told } from '../protocol/events.ts';
import type { Reply } from '../protocol/model.ts';
import type { Call } from '../protocol/tools.ts';
import { NOTHING_SAID } from './messages.ts';
import { fillPrompt, numbered, type PromptName } from './prompts.ts';
import { isWorking, type State, traitsOf, type Working } from './state.ts';

export function withFinalWords(state: State, event: EventBody): EventBody {
  if (!isWorking(state)) return event;
  const { task, setup } = state;
  if (event.type === 'model.replied') return { ...event, kept: keptOf(state, event.reply) };
  if (event.type === 'tool.finished' && event.call.own && task.landing && !event.result.failed) {
    const { number, recommit } = task.landing;
    const landed = fillPrompt(setup.prompts, 'attempt-landed', { number, diff: event.result.text });
    const text = recommit ? `${landed}\n\n${fillPrompt(setup.prompts, 'attempt-recommit')}` : landed;
    return { ...event, result: { ...event.result, text } };
  }
  if (event.type === 'step.started') return { ...event, told: [{ as: 'note', text: stepPrompt(state, event.index) }] };
  if (event.type === 'approval.decided' && task.waiting)
    return { ...event, told: toldOfDecision(state, task.waiting.approval, event.decision) };
  // A user who resumes with new words has stepped in, so the calls that were about to run are dropped.
  const steppedIn = event.type === 'task.resumed' && state.queued.length > 0 && !task.running && !task.waiting;
  if (!steppedIn && event.type !== 'task.finished') return event;
  const why = (call: Call): PromptName => (call.id === task.running?.call.id ? 'unknown' : 'skipped');
  return { ...event, told: task.calls.map((call) => result(call, fillPrompt(setup.prompts, why(call)))) };
}

export function stepPrompt({ task, setup }: Working, index: number): string {
  const step = task.steps[index]?.text ?? '';
  return fillPrompt(setup.prompts, 'step', { number: index + 1, count: task.steps.length, step });
}

function result({ id }: Call, text: string): Told {
  return { as: 'result', call: id, text };
}

function keptOf({ model }: Working, reply: Reply): { text?: string; reasoning?: string } | undefined {
  const { fault, calls } = reply;
  const text =
    (fault === 'runaway' || fault === 'malformed' ? '' : reply.text) || (calls.length > 0 ? '' : NOTHING_SAID);
  // Reasoning that went nowhere is not worth its tokens again.
  const dropsReasoning = reply.reasoning !== '' && (!model.replayReasoning || fault !== undefined);
  if (text === reply.text && !dropsReasoning) return undefined;
  return { ...(text !== reply.text && { text }), ...(dropsReasoning && { reasoning: '' }) };
}

function toldOfDecision(state: Working, approval: Approval, decision: Decision): Told[] {
  const { task, setup } = state;
  const said = wordsOfUser(decision);
  const fill = (name: PromptName, steps: string = ''): string =>
    fillPrompt(setup.prompts, name, { feedback: said, reason: said, steps });
  switch (approval.kind) {
    case 'plan': {
      const steps = numbered((decision.verdict === 'approve' && decision.steps) || approval.steps);
      const approve = steps === numbered(approval.steps) ? 'plan-approved' : 'plan-edited';
      const answer = ({ approve, revise: 'plan-revise', reject: 'plan-rejected' } as const)[decision.verdict];
      const results = task.calls.map((call, at) => result(call, fill(at === 0 ? answer : 'skipped', steps)));
      const goal = decision.verdict === 'approve' ? decision.goal?.join(', ') : undefined;
      const isNew = goal && goal !== approval.goal?.join(', ');
      return isNew ? [...results, { as: 'note', text: fillPrompt(setup.prompts, 'goal', { goal }) }] : results;
    }
    case 'question': {
      // The calls after it were made without the answer. Further questions still stand.
      const settled = task.calls.filter((call, at) => at === 0 || traitsOf(state, call)?.intent !== 'question');
      return settled.map((call, at) => result(call, fill(at > 0 ? 'skipped' : said ? 'answered' : 'unanswered')));
    }
    case 'access': {
      const allowed = decision.verdict === 'approve';
      const access = accessWords(approval.targets);
      const text = fillPrompt(setup.prompts, allowed ? 'access-allowed' : 'access-refused', { access });
      // The calls after it counted on the command that failed.
      const skipped = task.calls.map((call) => result(call, fill('skipped')));
      return [{ as: 'note', text }, ...skipped, ...(said ? [{ as: 'user', text: said } as const] : [])];
    }
    case 'step':
      if (decision.verdict === 'approve') return [];
      return [{ as: 'user', text: fill(decision.verdict === 'revise' ? 'step-rework' : 'step-undone') }];
    case 'findings': {
      const findings = findingLines(approval.findings);
      if (decision.verdict !== 'revise')
        return [{ as: 'note', text: fillPrompt(setup.prompts, 'findings-dismissed', { feedback: findings }) }];
      // The user's own words may point at any of them, as in "fix the first one".
      const name = decision.findings ? 'findings' : 'findings-answered';
      return [{ as: 'user', text: fillPrompt(setup.prompts, name, { feedback: said, findings }) }];
    }
    case 'sensors':
      return said ? [{ as: 'user', text: said }] : [];
    case 'call':
      return [];
  }
}
