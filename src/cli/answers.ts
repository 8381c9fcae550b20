/** How a question gets its answer on the command line: from `--yes`, from the person at the terminal, or not at all. */
import { type Approval, type Decision, decisionFromText, fixOf } from '../protocol/approvals.ts';
import { ask } from './terminal.ts';

export function answerOfYes(approval: Approval): Decision | undefined {
  if (approval.kind === 'call' && approval.personal) return undefined;
  return approval.kind === 'sensors' ? { verdict: 'reject' } : { verdict: 'approve' };
}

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
    if (/^y(es)?$/i.test(text)) return approval.kind === 'findings' ? fixOf(approval.findings) : { verdict: 'approve' };
    if (always && /^a(lways)?$/i.test(text)) return { verdict: 'approve', always: true };
    if (approval.kind === 'step' ? /^u(ndo)?$/i.test(text) : /^no?$/i.test(text)) return { verdict: 'reject' };
    if (text.length > 2) return approval.kind === 'call' ? { verdict: 'reject', reason: text } : decisionFromText(text);
  }
}
