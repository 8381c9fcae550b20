/** Plays the user's part in a turn: the case's decisions, and then what `--yes` would do. */
import { type Answerer, unattendedAnswer } from '../engine/follow.ts';
import type { Decision } from '../protocol/approvals.ts';
import type { Choice } from './case.ts';
import { withPlainPaths } from './conduct.ts';
import { callMatches } from './matcher.ts';

export function userOf(choices: Choice[], root: string): Answerer {
  const unused = new Set(choices);
  return (approval) => {
    const asked = approval.kind === 'call' ? approval : undefined;
    // No case file can let a model's command out of the sandbox.
    if (asked?.intent.kind === 'command' && !asked.intent.sandboxed) return undefined;
    const choice = [...unused].find(
      ({ on, call }) =>
        on === approval.kind && (!call || !asked || callMatches(call, withPlainPaths(asked.call, root))),
    );
    if (choice) {
      if (!choice.always) unused.delete(choice);
      return decisionOf(choice);
    }
    // The only outside tools here are the case's own.
    return asked?.intent.kind === 'outside' ? { verdict: 'approve' } : unattendedAnswer(approval);
  };
}

function decisionOf({ verdict, say, steps }: Choice): Decision | undefined {
  switch (verdict) {
    case 'approve':
      return { verdict, steps };
    case 'revise':
      return { verdict, feedback: say ?? '' };
    case 'reject':
      return { verdict, reason: say };
    case 'wait':
      return undefined;
  }
}
