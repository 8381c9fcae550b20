import type { Observer } from '../engine/observer.ts';
import type { Run } from '../engine/run.ts';
import type { Project } from '../engine/workbench.ts';
import { GIT_HOOKS } from '../protocol/checks.ts';
import type { ToolResult } from '../protocol/tools.ts';
import { commitHooks } from '../workspace/git-hooks.ts';
import { checkEdit, revisit } from './after-edit.ts';
import { checkStep, checkTask } from './before-ending.ts';
import { exposeCommand, objection } from './guard.ts';
import { cut, linesOf } from './output.ts';
import { mentionProposal, propose } from './proposal.ts';
import { endWatch } from './task-checks.ts';

export const sensorObserver: Observer = {
  async briefing(run) {
    if (run.project) await propose(run, run.project);
    return undefined;
  },

  async beforeCall(run, _call, intent) {
    const ask = run.project && objection(run, run.project, intent);
    return ask ? { ask } : undefined;
  },

  async afterCall(run, { intent, changes }, result) {
    const { project } = run;
    if (project && intent.kind === 'commit') return recordCommit(run, project, result);
    if (!project || changes.length === 0) return result;
    await revisit(run, project, changes, intent.kind !== 'change');
    const notes =
      intent.kind === 'change'
        ? await checkEdit(run, project, changes)
        : exposeCommand(run, project, intent.kind === 'command' ? intent.command : '', changes);
    return notes.length > 0 ? { ...result, text: [result.text, ...notes].join('\n\n') } : result;
  },

  async stepEnding(run) {
    return run.project && { failing: await checkStep(run, run.project) };
  },

  async taskEnding(run) {
    if (!run.project) return;
    await checkTask(run, run.project);
    if (run.chat.working.task.node !== 'check-task') return;
    await endWatch(run.project);
    await mentionProposal(run, run.project);
  },
};

/** The third level is git's own doing. It is recorded, so that the task's checks are complete. */
async function recordCommit({ chat }: Run, { workspace }: Project, result: ToolResult): Promise<ToolResult> {
  const hooks = await commitHooks(workspace.root);
  if (hooks.length === 0) return result;
  const [heading, ...output] = linesOf(result.text, workspace.root);
  const summary = result.failed ? cut(output, chat.state.limits.checkLines) : '';
  const full = result.failed ? workspace.blobs.put(result.text) : undefined;
  const ms = Date.now() - (chat.working.task.running?.at ?? Date.now());
  const status = result.failed ? 'failed' : 'passed';
  chat.append({
    type: 'check.ran',
    run: { sensor: GIT_HOOKS, level: 'commit', command: hooks.join(', '), status, summary, full, ms },
  });
  return result.failed ? { ...result, text: `${heading}\n${summary}`, full } : result;
}
