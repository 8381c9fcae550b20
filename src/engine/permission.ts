/** Joins policy, the user's rules and the observers' opinions into one verdict on a call. */
import { type Judgement, judge } from '../agent/policy/judge.ts';
import { effectKey } from '../agent/progress.ts';
import { traitsOf } from '../agent/state.ts';
import type { Call, Intent } from '../protocol/tools.ts';
import { guardsIn } from '../system/guarded.ts';
import { loadShellParser, readLoadedShellLine } from '../system/shell-line.ts';
import { answersOf } from './observers.ts';
import { riskOfLoss } from './risk-of-loss.ts';
import { storedForms } from './rule-forms.ts';
import type { Opinion, Recording, Run } from './run.ts';

type Permission = Judgement & Pick<Opinion, 'pause'>;

export async function opinionsOn(
  run: Run,
  moment: 'beforeCall' | 'asking',
  call: Call,
  intent: Intent,
): Promise<Opinion> {
  const joined: Opinion = {};
  for await (const opinion of answersOf(run, (observer, observed) => observer[moment]?.(observed, call, intent))) {
    joined.deny ??= opinion.deny;
    joined.ask ??= opinion.ask;
    joined.allow ||= opinion.allow;
    joined.args ??= opinion.args;
    joined.pause ??= opinion.pause;
  }
  return joined;
}

/** What Junior's policy and the user's rules say, with no observer asked. */
export async function policyOn({ chat, place, services }: Recording, call: Call, intent: Intent): Promise<Judgement> {
  const { task, grant } = chat.working;
  if (intent.kind === 'command') await loadShellParser();
  const permissions = {
    grant,
    approvals: task.request.approvals,
    like: traitsOf(chat.state, call)?.like,
    planned: task.steps.length > 0,
    guardOf: place ? guardsIn(place.workspace.root) : undefined,
    rules: services.settings().rules.flatMap(storedForms),
  };
  return judge(call, intent, permissions, readLoadedShellLine);
}

/** A call that the user has `approved` can still be denied, but is not asked about again. */
export async function permit(
  run: Run,
  call: Call,
  intent: Intent,
  opinion: Opinion,
  approved: boolean,
): Promise<Permission> {
  const { task } = run.chat.working;
  const policy = await policyOn(run, call, intent);
  if (policy.verdict === 'deny') return policy;
  if (opinion.deny) return { verdict: 'deny', why: opinion.deny };
  const risk = await riskOfLoss(run, intent, approved);
  if (approved) return { verdict: 'allow' };
  if (risk) return { verdict: 'ask', why: risk, always: [], personal: true };
  if (task.unknown.includes(effectKey(call, traitsOf(run.chat.state, call)?.intent))) {
    return {
      verdict: 'ask',
      why: 'This call was interrupted before, and may already have had its effect.',
      always: [],
      personal: true,
    };
  }
  if (opinion.ask) return { verdict: 'ask', why: opinion.ask, always: [], personal: true };
  if (policy.verdict === 'allow') return policy;

  const verdict = opinion.allow && !policy.personal ? opinion : await opinionsOn(run, 'asking', call, intent);
  if (verdict.deny) return { verdict: 'deny', why: verdict.deny, pause: verdict.pause };
  return verdict.allow && !policy.personal ? { verdict: 'allow' } : policy;
}
