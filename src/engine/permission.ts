/** Joins policy, the user's rules and the observers' opinions into one verdict on a call. */
import { judge } from '../agent/policy/judge.ts';
import { effectKey } from '../agent/progress.ts';
import type { Rule } from '../protocol/rules.ts';
import type { Call, Intent } from '../protocol/tools.ts';
import type { Opinion } from './observer.ts';
import { OBSERVERS } from './observers.ts';
import type { Run } from './run.ts';

type Permission = ReturnType<typeof judge>;

export function rulesFor({ services, project }: Run): Rule[] {
  return services.settings().rules.filter(({ folder }) => folder === undefined || folder === project?.grant.folder);
}

export async function opinionsOn(
  run: Run,
  moment: 'beforeCall' | 'asking',
  call: Call,
  intent: Intent,
): Promise<Opinion> {
  const joined: Opinion = {};
  for (const observer of OBSERVERS) {
    const opinion = await observer[moment]?.(run, call, intent);
    joined.deny ??= opinion?.deny;
    joined.ask ??= opinion?.ask;
    joined.allow ||= opinion?.allow;
    joined.args ??= opinion?.args;
  }
  return joined;
}

/** A call that the user has `approved` can still be denied, but is not asked about again. */
export async function permit(
  run: Run,
  call: Call,
  intent: Intent,
  opinion: Opinion,
  approved: boolean,
): Promise<Permission> {
  const { task, grant } = run.chat.working;
  const policy = judge(call, intent, {
    grant,
    approvals: task.request.approvals,
    planned: task.steps.length > 0,
    rules: rulesFor(run),
  });
  if (policy.verdict === 'deny') return policy;
  if (opinion.deny) return { verdict: 'deny', why: opinion.deny };
  if (approved) return { verdict: 'allow' };
  if (task.unknown.includes(effectKey(call))) {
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
  if (verdict.deny) return { verdict: 'deny', why: verdict.deny };
  return verdict.allow && !policy.personal ? { verdict: 'allow' } : policy;
}
