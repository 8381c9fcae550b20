/** The independent reviewer: when it runs, and what it is shown. */
import { clip } from '../agent/clip.ts';
import { fillPrompt, numbered as listed } from '../agent/prompts.ts';
import { readSensorsFile } from '../checks/file.ts';
import type { Engine } from '../engine/engine.ts';
import type { Run } from '../engine/run.ts';
import { chooseModel } from '../engine/setup.ts';
import type { Project } from '../engine/workbench.ts';
import { rootGuide } from '../guides/agents-files.ts';
import { findingLines, fixOf } from '../protocol/approvals.ts';
import type { Finding } from '../protocol/checks.ts';
import type { EventBody } from '../protocol/events.ts';
import type { FileChange } from '../protocol/files.ts';
import { guardOf } from '../protocol/guarded-files.ts';
import type { ModelSetup } from '../protocol/model.ts';
import { Problem } from '../protocol/problem.ts';
import { netChanges, unifiedDiff } from '../workspace/journal.ts';
import { numbered, pickRules } from './findings.ts';
import { converse } from './review-talk.ts';

const DIFF_SHARE = 0.4;
const REQUEST_SHARE = 0.1;
const FILES_SHOWN = 60;

type Outcome = Extract<EventBody, { type: 'review.finished' }>;

/** Appends `review.finished`, and with it an `approval.requested` for any findings. */
export async function review(run: Run): Promise<void> {
  const { chat, project, services } = run;
  const { task, model } = chat.working;
  const changes = project && services.settings().review ? netChanges(project.workspace.blobs, task.changes) : [];
  if (!project || changes.length === 0)
    return void chat.append({ type: 'review.finished', findings: [], skipped: true });
  const request = [task.request.text, listed(task.steps.map(({ text }) => text)), ...task.corrections].join('\n\n');
  const outcome = await examine(run, project, model, request, changes);
  const { findings } = outcome;
  const asked: EventBody = { type: 'approval.requested', approval: { kind: 'findings', findings } };
  chat.append(outcome, ...(findings.length > 0 ? [asked] : []));
}

/** Reviews the last task that changed files, in a chat that is at rest. */
export async function reviewAgain(run: Run): Promise<void> {
  const { chat, project, services } = run;
  if (chat.state.task) throw new Problem('Finish or drop the task first: a review reads what it ends with.');
  const events = services.store.log.line(chat.head);
  const finished = events.filter((event) => event.type === 'task.finished').findLast(({ files }) => files.length > 0);
  const started = events
    .filter((event) => event.type === 'task.started')
    .findLast(({ id }) => id < (finished?.id ?? 0));
  if (!project || !finished || !started)
    throw new Problem('No task in this chat changed a file, so there is nothing to review.');
  chat.append(await examine(run, project, await chooseModel(run, started.effort), started.text, finished.files));
}

export async function fixFindings(engine: Engine, id: string, findings: Finding[]): Promise<void> {
  const { waiting } = engine.chats.view(id);
  if (waiting?.approval.kind === 'findings') return engine.decide(id, waiting.id, fixOf(findings));
  const prompts = engine.chats.get(id).state.setup?.prompts ?? {};
  engine.send(id, { text: fillPrompt(prompts, 'findings', { feedback: findingLines(findings) }), planning: false });
}

export async function dismissFindings({ chat }: Run): Promise<void> {
  chat.append({ type: 'review.dismissed' });
}

/** The rules of the sensors file, or else those of the guide that bear most on `diff`. */
export function reviewRules(folder: string, diff: string): string[] {
  try {
    const chosen = readSensorsFile(folder)?.reviewRules;
    if (chosen?.length) return chosen;
  } catch (error) {
    // The broken file is reported where its sensors are missed.
    if (!(error instanceof Problem)) throw error;
  }
  return pickRules(rootGuide(folder)?.text ?? '', diff);
}

async function examine(
  run: Run,
  project: Project,
  model: ModelSetup,
  request: string,
  changes: FileChange[],
): Promise<Outcome> {
  const prompts = run.chat.state.setup?.prompts ?? {};
  const shown = changes.slice(0, FILES_SHOWN);
  const diffs = shown.map((change) =>
    guardOf(change.path) === 'secret'
      ? `${change.path} changed, and may hold secrets.`
      : numbered(unifiedDiff(project.workspace.blobs, change)),
  );
  if (changes.length > shown.length) diffs.push(`${changes.length - shown.length} more files changed.`);
  const room = model.context * DIFF_SHARE;
  const whole = diffs.join('\n\n');
  // One huge file, such as a lock file, must not push the others out.
  const diff =
    clip(whole, room) === whole
      ? whole
      : diffs.map((text) => clip(text, room / diffs.length, 'read the file')).join('\n\n');
  const rules = reviewRules(project.grant.folder, diff);
  const brief = [
    fillPrompt(prompts, 'review-request', { request: clip(request, model.context * REQUEST_SHARE) }),
    rules.length > 0 && fillPrompt(prompts, 'review-rules', { rules: listed(rules) }),
    fillPrompt(prompts, 'review-diff', { diff }),
  ];
  try {
    const findings = await converse(
      run,
      project,
      model,
      brief.filter(Boolean).join('\n\n'),
      shown.map(({ path }) => path),
    );
    if (findings) return { type: 'review.finished', findings };
    return { type: 'review.finished', findings: [], failure: 'The reviewer gave no report that could be read.' };
  } catch (error) {
    if (run.signal.aborted || !(error instanceof Problem)) throw error;
    return { type: 'review.finished', findings: [], failure: error.message };
  } finally {
    run.show(null);
  }
}
