/** Puts whatever a chat waits for above the editor, and gives the engine the answer. */

import type { App } from '../../app/app.ts';
import { stepRewind } from '../../engine/rewind/rewind.ts';
import { type Approval, type Decision, EARLY_WARNING, scopeOf } from '../../protocol/approvals.ts';
import type { ChatView } from '../../protocol/chats.ts';
import { catchProblem, messageOf, Problem } from '../../protocol/problem.ts';
import { visible } from '../../protocol/visible.ts';
import { consentTo } from '../actions.ts';
import { questionOf } from '../options.ts';
import { fillForm, following } from '../person.ts';
import { accessText, approvalText } from '../report.ts';
import { approvalOf, planText } from './plan-text.ts';
import type { Questions } from './questions.ts';
import type { Screen } from './screen.ts';
import { painted, withDiffColours } from './styles.ts';

const HINTS: Record<Approval['kind'], string> = {
  plan: 'Choose, or say what to change. Then Enter.',
  step: 'Choose, or say what to change. Then Enter.',
  call: 'Choose, or say why not. Then Enter.',
  question: 'Type your answer, then Enter.',
  access: 'Choose, then Enter.',
  sensors: 'Choose, then Enter.',
  findings: 'Choose, or say what to fix. Then Enter.',
};

/** Gives the function to call with each new view of the chat. Null withdraws all. */
export function followApprovals(
  app: App,
  chat: string,
  screen: Screen,
  person: Questions,
): (view: ChatView | null) => void {
  const { engine, store } = app;
  const complain = (error: unknown): void => screen.print(painted(messageOf(error), 'bad'));

  async function edited(
    plan: Extract<Approval, { kind: 'plan' }>,
    withdrawn: AbortSignal,
  ): Promise<Decision | undefined> {
    const title = 'Edit the plan: a step on each line, and “Done when: COMMAND” for its goal.';
    for (let text = visible(planText(plan)); ; ) {
      screen.editor.setText(text);
      const hint = 'Enter approves it, Ctrl+J adds a line, and Esc goes back.';
      const answer = await person.ask({ title, hint, options: [], words: 'answer', withdrawn });
      if (!answer || !('text' in answer)) {
        screen.editor.addToHistory(screen.editor.getExpandedText());
        screen.editor.setText('');
        return undefined;
      }
      text = answer.text;
      const decision = catchProblem(() => approvalOf(text));
      if (!(decision instanceof Problem)) return decision;
      complain(decision);
    }
  }

  async function decisionOn(approval: Approval, withdrawn: AbortSignal): Promise<Decision | undefined> {
    const { title, options } = questionOf(approval, engine.chats.get(chat).state.setup.tools);
    const editing = approval.kind === 'plan' ? [{ label: 'Edit the plan', key: 'e', value: 'edit' as const }] : [];
    const answer = await person.ask<Decision | 'edit'>({
      title,
      options: [...options, ...editing],
      hint: `${approval.kind === 'access' && approval.early ? `${EARLY_WARNING} ` : ''}${HINTS[approval.kind]}`,
      words: 'message',
      withdrawn,
    });
    if (!answer || !('value' in answer)) return undefined;
    if (answer.value !== 'edit') return answer.value;
    return approval.kind === 'plan' ? edited(approval, withdrawn) : undefined;
  }

  async function settle({ id, approval }: NonNullable<ChatView['waiting']>, withdrawn: AbortSignal): Promise<void> {
    const decision = await decisionOn(approval, withdrawn);
    if (!decision) return;
    if (approval.kind !== 'step' || decision.verdict !== 'reject') return engine.decide(chat, id, decision);
    const undo = await consentTo({ app, person }, stepRewind(engine, chat), 'Undo the step');
    if (undo) await engine.decide(chat, id, decision, undo);
  }

  const followWaiting = following<NonNullable<ChatView['waiting']>>(async (waiting, withdrawn) => {
    const { approval } = waiting;
    // A step's changes and its summary have been printed as they came.
    if (approval.kind !== 'step' && approval.kind !== 'question')
      screen.print(`\n${withDiffColours(approvalText(approval, store.blobs, []))}`);
    while (!withdrawn.aborted) await settle(waiting, withdrawn).catch(complain);
  });
  const followHeld = following<NonNullable<ChatView['held']>>(async ({ id, ...asked }, withdrawn) => {
    screen.print(painted(`${accessText(asked)} It is waiting.`));
    const decision = await decisionOn({ kind: 'access', ...asked }, withdrawn);
    if (decision && !withdrawn.aborted) engine.chats.questions.answer(chat, id, scopeOf(decision));
  });
  const followForm = following<NonNullable<ChatView['form']>>(async (form, withdrawn) => {
    const answer = await fillForm(person, form, withdrawn);
    if (!withdrawn.aborted) engine.chats.forms.answer(chat, form.id, answer);
  });

  return (view) => {
    followWaiting(view?.waiting);
    followHeld(view?.held);
    followForm(view?.form);
  };
}
