/** Puts a task's question to the person at the terminal. */
import { type Approval, type Decision, decisionFromText } from '../protocol/approvals.ts';
import { ask } from './terminal.ts';

const QUESTIONS: Record<Approval['kind'], string> = {
  plan: 'Approve? [y]es, [n]o, or say what to revise:',
  step: 'Continue? [y]es, [u]ndo the step and end, or say what to change:',
  call: 'Allow? [y]es, [n]o, or say why not:',
  sensors: 'Keep them in .junior/? [y]es or [n]o:',
  findings: 'Send them back for a fix? [y]es or [n]o:',
};

export async function answerOfPerson(approval: Approval): Promise<Decision | undefined> {
  const always =
    approval.kind === 'call' && approval.always.length > 0 ? approval.always.map(({ match }) => match).join(', ') : '';
  const question = always ? QUESTIONS.call.replace('[n]o', `[a]lways allow ${always}, [n]o`) : QUESTIONS[approval.kind];
  for (;;) {
    const text = await ask(question);
    if (text === undefined) return undefined;
    if (/^(y|yes|ok)$/i.test(text)) return decisionFromText(text, approval);
    if (always && /^a(lways)?$/i.test(text)) return { verdict: 'approve', always: true };
    if (approval.kind === 'step' ? /^u(ndo)?$/i.test(text) : /^no?$/i.test(text)) return { verdict: 'reject' };
    if (text.length > 2)
      return approval.kind === 'call' ? { verdict: 'reject', reason: text } : decisionFromText(text, approval);
  }
}
