/** What the user does with findings: sends them for a fix, dismisses them, or reopens them. */
import { gist } from '../agent/clip.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { usablePrompts } from '../agent/rewording.ts';
import type { Engine } from '../engine/engine.ts';
import { accessOf } from '../engine/halt.ts';
import { findingLines, fixOf } from '../protocol/approvals.ts';
import type { PlacedFinding } from '../protocol/chats.ts';
import type { Finding } from '../protocol/checks.ts';
import type { EventBody } from '../protocol/events.ts';
import { Problem } from '../protocol/problem.ts';
import type { ReviewScope } from '../protocol/review.ts';
import type { Store } from '../store/store.ts';
import { FINDING_EVENTS, findingsOf, keyOf } from '../view/findings.ts';
import { tryGit } from '../workspace/git.ts';
import { secretsOf } from '../workspace/secrets/project.ts';
import { decodeText, linesOf } from '../workspace/text.ts';
import { branchOf, shortName } from './range.ts';

const CODE_CHARS = 200;

export function findingsIn({ log, chats }: Store, id: string): PlacedFinding[] {
  return findingsOf(log.lineOfTypes(chats.get(id)?.head ?? null, [...FINDING_EVENTS]));
}

/** The line that a finding cites, as it was reviewed. A finding outside the changed files has none. */
export function citedCode(store: Store, id: string, { version, line }: PlacedFinding): string | undefined {
  const folder = store.chats.get(id)?.overview.grant?.folder;
  const bytes = version === undefined ? undefined : store.blobs.get(version);
  const code = linesOf((bytes && decodeText(bytes)?.text) ?? '')[line - 1]?.trim();
  if (!code || !folder) return undefined;
  const masked = secretsOf(folder).masks().mask(code);
  return masked.length > CODE_CHARS ? gist(masked, CODE_CHARS) : masked;
}

/** Sends findings back: to the task that waits on them, or else as a new task. */
export async function fixFindings(engine: Engine, id: string, findings: Finding[]): Promise<void> {
  const { store, settings } = engine.services;
  await refuseOtherBranch(engine, id, findings);
  const { waiting, status, grant } = engine.chats.view(id);
  if (waiting?.approval.kind === 'findings') return engine.decide(id, waiting.id, fixOf(findings));
  if (status !== 'idle') throw new Problem('Finish or end the task first, and then send the findings.');
  if (accessOf(store, engine.chats.get(id).state).now === 'read')
    throw new Problem(`Junior may only read ${grant?.folder}. Give it write access first.`);
  // A chat that has only had a review has no wording of its own yet.
  const prompts = { ...usablePrompts(settings().prompts), ...engine.chats.get(id).state.setup.prompts };
  const known = new Map(findingsIn(store, id).map((finding) => [keyOf(finding), finding]));
  // The line may have moved since it was reviewed, so its text goes with its number.
  const quoted = findings.map((finding) => {
    const placed = known.get(keyOf(finding));
    const code = placed && citedCode(store, id, placed);
    return findingLines([finding]) + (code ? `\n  > ${code}` : '');
  });
  engine.send(id, { text: fillPrompt(prompts, 'findings', { feedback: quoted.join('\n') }), unplanned: true });
  engine.runner.advance(id, (chat) => chat.append({ type: 'review.sent', findings }));
}

export function markFindings(
  { runner }: Engine,
  id: string,
  event: Extract<EventBody, { type: 'review.dismissed' | 'review.reopened' }>,
): Promise<void> {
  return runner.exclusively(id, ({ chat }) => void chat.append(event));
}

/** A fix edits the folder, so the commits that were reviewed must be there: as they were, or amended on their branch. */
async function refuseOtherBranch({ chats, services }: Engine, id: string, findings: Finding[]): Promise<void> {
  const { head, state } = chats.get(id);
  const [scope, outcome] = services.store.log.lineOfTypes(head, ['review.started', 'review.finished']);
  if (scope?.type !== 'review.started' || outcome?.type !== 'review.finished' || !scope.commit || !state.grant) return;
  const own = new Set(outcome.findings.map(keyOf));
  if (!findings.some((finding) => own.has(keyOf(finding))) || (await isCheckedOut(scope, state.grant.folder))) return;
  const name = scope.branch ? shortName(scope.branch) : `a branch that has ${scope.commit.slice(0, 7)}`;
  throw new Problem(
    `The reviewed commits are not checked out, so a fix would edit other code. Switch to ${name} first.`,
  );
}

async function isCheckedOut({ commit = '', branch }: ReviewScope, cwd: string): Promise<boolean> {
  if (branch && branch === (await branchOf('HEAD', { cwd }))) return true;
  return (await tryGit(['merge-base', '--is-ancestor', '--end-of-options', commit, 'HEAD'], { cwd })).ok;
}
