/** A task's questions as a title and a list of answers, for `talk` and for editors. */
import { type Approval, accessWords, type Decision, fixOf } from '../protocol/approvals.ts';
import { plural } from '../protocol/sizes.ts';
import type { ToolSpec } from '../protocol/tools.ts';
import { describeCall } from '../view/calls.ts';
import type { Option } from './person.ts';

const yes = (label: string, value: Decision = { verdict: 'approve' }): Option<Decision> => ({ label, key: 'y', value });
const no = (label: string, key = 'n'): Option<Decision> => ({
  label,
  key,
  value: { verdict: 'reject' },
  is: 'refusal',
});
const always = (label: string, value: Decision): Option<Decision> => ({ label, key: 'a', value, is: 'always' });

export function questionOf(approval: Approval, tools: ToolSpec[]): { title: string; options: Option<Decision>[] } {
  switch (approval.kind) {
    case 'plan':
      return { title: 'Approve the plan?', options: [yes('Approve'), no('Reject, and end the task')] };
    case 'step':
      return {
        title: `Step ${approval.index + 1} is ${approval.failing ? 'failing its checks' : 'ready'}. Continue?`,
        options: [yes('Continue'), no('Undo the step, and end the task', 'u')],
      };
    case 'call': {
      const { asked, subject } = describeCall(approval.call, tools);
      const rules = approval.always.map(({ match }) => match).join(', ');
      const standing = rules ? [always(`Always allow ${rules}`, { verdict: 'approve', always: true })] : [];
      return { title: `${`${asked} ${subject}`.trim()}?`, options: [yes('Allow'), ...standing, no('Refuse')] };
    }
    case 'question':
      return {
        title: approval.question,
        options: approval.options.map((label) => ({ label, value: { verdict: 'revise', feedback: label } })),
      };
    case 'access': {
      const isForGood = !approval.early && approval.targets.length > 0;
      return {
        title: `Let the command ${accessWords(approval.targets)}?`,
        options: [
          yes('Allow once'),
          { label: 'Allow for this task', key: 't', value: { verdict: 'approve', scope: 'task' } },
          ...(isForGood ? [always('Always allow in this folder', { verdict: 'approve', scope: 'always' })] : []),
          no('Refuse'),
        ],
      };
    }
    case 'sensors':
      return { title: 'Run these checks as Junior works?', options: [yes('Keep them in .junior/'), no('No')] };
    case 'findings':
      return {
        title: `The reviewer found ${plural(approval.findings.length, 'problem')}. Fix?`,
        options: [yes('Fix', fixOf(approval.findings)), no('Dismiss')],
      };
  }
}
