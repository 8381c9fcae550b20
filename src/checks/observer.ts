import { fillPrompt } from '../agent/prompts.ts';
import { goalFails } from '../agent/state.ts';
import type { Feature, Observed } from '../engine/run.ts';
import { GIT_HOOKS } from '../protocol/checks.ts';
import { storeOutput } from '../protocol/masks.ts';
import { Problem } from '../protocol/problem.ts';
import { mayChangeUnseen, type ToolResult } from '../protocol/tools.ts';
import { commitHooks } from '../workspace/git.ts';
import { checkEdit, editsBy, revisit } from './after-edit.ts';
import { checkStep, checkTask } from './before-ending.ts';
import { gatherEvidence, warmChecks } from './evidence.ts';
import { keepPlansGoal } from './goal-choice.ts';
import { withGoal } from './goal-verdict.ts';
import { exposeCommand, objection } from './guard.ts';
import { cut, linesOf } from './output.ts';
import { keepAccepted, mentionProposal, propose } from './proposal.ts';
import type { TaskChecks } from './task-checks.ts';

export const checksFeature: Feature = {
  warm: warmChecks,
  observer() {
    const checks: TaskChecks = {
      baselineReadings: new Map(),
      unlinted: new Set(),
      lastCommand: null,
      told: new Set(),
      sorted: new Set(),
    };
    return {
      async starting(run) {
        keepAccepted(run);
        // The user may have installed or allowed what a check lacked.
        if (run.chat.working.task.decided?.decision.verdict !== 'approve') checks.lastCommand = run.chat.head;
        await keepPlansGoal({ ...run, checks });
        return run.chat.working.task.node === 'next-step' ? propose(run) : undefined;
      },

      gathering: (run) => gatherEvidence({ ...run, checks }),

      async beforeCall(run, call, intent) {
        // An attempt has been screened against the start of its step, which is what its landing may go back to.
        const ask = call.own ? undefined : await objection(run, intent);
        const { model, task, setup } = run.chat.working;
        // A very small model bends the test for want of a fix, which is nothing to stop the task for.
        const isLost = ask && model.narrow && goalFails(task) && task.corrections.length === 0;
        return isLost ? { deny: fillPrompt(setup.prompts, 'goal-protected', { why: ask }) } : { ask };
      },

      async afterCall(run, { intent, changes }, result) {
        if (intent.kind === 'commit') return { result: await recordCommit(run, result) };
        if (mayChangeUnseen(intent)) checks.lastCommand = run.chat.head;
        if (changes.length === 0) return { result };
        await revisit({ ...run, checks }, changes, intent.kind !== 'change');
        const edits = intent.kind === 'change' ? changes : editsBy(intent, changes);
        const notes = [
          ...(intent.kind === 'change' ? [] : await exposeCommand(run, intent, changes)),
          ...(edits.length > 0 ? await checkEdit({ ...run, checks }, edits) : []),
        ];
        return { result: { ...result, text: [result.text, ...notes].join('\n\n') } };
      },

      stepEnding: async (run) =>
        (run.chat.working.task.changes.length > 0 && (await propose(run))) ||
        withGoal({ ...run, checks }, await checkStep({ ...run, checks })),

      async taskEnding(run) {
        const verdict = await checkTask({ ...run, checks });
        if (verdict && verdict.do !== 'go-on') return verdict;
        await mentionProposal(run);
        return withGoal({ ...run, checks }, verdict);
      },

      close: async () => (checks.baseline instanceof Problem ? undefined : checks.baseline?.close()),
    };
  },
};

/** The third level is git's own doing. It is recorded, so that the task's checks are complete. */
async function recordCommit({ chat, place: { workspace } }: Observed, result: ToolResult): Promise<ToolResult> {
  const hooks = await commitHooks(workspace.root);
  if (hooks.length === 0) return result;
  const [heading, ...output] = linesOf(result.text, workspace.root);
  const summary = result.failed ? cut(output, chat.state.limits.checkLines) : '';
  const full = result.failed ? storeOutput(workspace.blobs, result.text) : undefined;
  const ms = Date.now() - (chat.working.task.running?.at ?? Date.now());
  const status = result.failed ? 'failed' : 'passed';
  chat.append({
    type: 'check.ran',
    run: { sensor: GIT_HOOKS, level: 'commit', command: hooks.join(', '), status, summary, full, ms },
  });
  return result.failed ? { ...result, text: `${heading}\n${summary}`, full } : result;
}
