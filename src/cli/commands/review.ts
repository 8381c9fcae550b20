/** `junior review` and `junior findings`. */
import { isAbsolute } from 'node:path';
import { type Command, Option } from 'commander';
import type { App } from '../../app/app.ts';
import { rememberFlags } from '../../engine/chat-models.ts';
import { INTERRUPTED, STOPPED } from '../../engine/halt.ts';
import type { PlacedFinding } from '../../protocol/chats.ts';
import { Finding } from '../../protocol/checks.ts';
import type { Effort } from '../../protocol/model.ts';
import { Problem } from '../../protocol/problem.ts';
import type { ReviewOutcome, ReviewTarget } from '../../protocol/review.ts';
import { visibleLine } from '../../protocol/visible.ts';
import { findChange } from '../../review/git-change.ts';
import { nothingIn, openReviewChat, reviewChange } from '../../review/on-request.ts';
import { citedCode, findingsIn, fixFindings, markFindings } from '../../review/settling.ts';
import { gapsText, isOpen, verdictOf } from '../../view/findings.ts';
import { plural } from '../../view/format.ts';
import { userGitEnv } from '../../workspace/git.ts';
import { realFolder } from '../../workspace/workspace.ts';
import {
  addModelFlags,
  addSettingFlags,
  addTaskFlags,
  effortOption,
  servicesFor,
  type TaskFlags,
  wholeNumber,
} from '../flags.ts';
import { exportTraces, follow, showWaits } from '../follow.ts';
import { progressLine } from '../report.ts';
import { chatId, whenInterrupted, withApp } from '../session.ts';
import { EXIT, printAs, printJson, printNote } from '../terminal.ts';

type ReviewFlags = TaskFlags & { staged?: boolean; dir?: string; effort?: Effort };
type FindingsFlags = TaskFlags & { fix?: number[]; dismiss?: number[]; reopen?: number[] };

const EXIT_CODES = `
Exit code: 0 for no findings, ${EXIT.findings} for findings, ${EXIT.failed} if the review failed or is not complete, ${EXIT.needsPerson} after Ctrl+C.`;

export function register(program: Command): void {
  const review = program
    .command('review')
    .description('review uncommitted work, the staged changes, a branch, a commit or a range')
    .argument('[range]', 'a branch, a commit, or BASE..TIP (default: uncommitted work, with untracked files)')
    .option('--staged', 'review the staged changes')
    .option('--dir <folder>', 'the project (default: the current folder)')
    .addOption(effortOption())
    .option('--json', 'print one JSON object per line')
    .addHelpText('after', EXIT_CODES);
  addSettingFlags(addModelFlags(review)).action((range: string | undefined, flags: ReviewFlags) => {
    if (range !== undefined && flags.staged) review.error('Give a range or --staged, not both.');
    const target: ReviewTarget =
      range === undefined ? { kind: flags.staged ? 'staged' : 'uncommitted' } : { kind: 'range', range };
    return withApp((app) => runReview(app, target, flags), servicesFor(flags));
  });

  const numbered = (flag: string, does: string, others: string[]): Option =>
    new Option(`--${flag} <number>`, `${does} (repeatable)`)
      .argParser((text, earlier: number[] = []) => [...earlier, wholeNumber(text)])
      .conflicts(others);
  const findings = program
    .command('findings')
    .description("list the findings of a chat's reviews, and fix or dismiss them")
    .argument('<id>', 'the chat')
    .addOption(numbered('fix', 'start a task that fixes this finding', ['dismiss', 'reopen']))
    .addOption(numbered('dismiss', 'close this finding', ['reopen']))
    .addOption(numbered('reopen', 'open this finding again', []));
  addTaskFlags(findings).action((given: string, flags: FindingsFlags) =>
    withApp((app) => settle(app, chatId(app, given), flags), servicesFor(flags)),
  );
}

async function runReview(app: App, target: ReviewTarget, flags: ReviewFlags): Promise<void> {
  const { engine, store } = app;
  const folder = realFolder(flags.dir ?? process.cwd());
  const change = await findChange(target, { cwd: folder, env: { ...userGitEnv(), ...indexOfHook(flags) } });
  const { subject } = change;
  if (change.files.length === 0) {
    printNote(nothingIn(change));
    return end(flags, { chat: null, subject, findings: [], files: 0 }, EXIT.done);
  }

  // The access is for a fix, later. The review only reads.
  const chat = openReviewChat(engine, { folder, access: 'write' }, change, true);
  rememberFlags(store, chat, flags);
  showWaits(app);
  exportTraces(app);
  app.subscribe((notice) => {
    const events = notice.notice === 'chat' ? notice.events.filter(({ type }) => type !== 'review.finished') : [];
    for (const line of events.flatMap((event) => progressLine(event, [], []) ?? [])) printNote(line);
  });
  let stopped = false;
  void whenInterrupted().then((signal) => {
    stopped = true;
    return engine.runner.halt(chat, signal === 'SIGINT' ? STOPPED : INTERRUPTED);
  });
  const outcome = await reviewChange(engine, chat, change, flags.effort ?? engine.services.settings().effort);

  const { findings, failure } = outcome;
  printFindings(app, chat, flags);
  printNote(outcomeText(outcome));
  if (findings.length > 0) printNote(`To fix or dismiss one: junior findings ${chat} --fix N, or --dismiss N`);
  const complete = findings.length > 0 ? EXIT.findings : EXIT.done;
  end(flags, { chat, subject, ...outcome }, failure ? (stopped ? EXIT.needsPerson : EXIT.failed) : complete);
}

/** In a hook, `git commit --all` has staged its files in an index of its own. */
function indexOfHook({ staged, dir }: ReviewFlags): NodeJS.ProcessEnv {
  const index = process.env.GIT_INDEX_FILE;
  return staged && dir === undefined && index && isAbsolute(index) ? { GIT_INDEX_FILE: index } : {};
}

function end(
  flags: ReviewFlags,
  ended: ReviewOutcome & { chat: string | null; subject: string },
  exitCode: number,
): void {
  const { chat, subject, findings, failure = null, files = 0, leftOut = [], unreviewed = [], unplaced = [] } = ended;
  const facts = { subject, files, findings: findings.length, failure, leftOut, unreviewed, unplaced };
  if (flags.json) printJson({ chat, type: 'command.ended', ...facts, exitCode });
  process.exitCode = exitCode;
}

async function settle(app: App, chat: string, flags: FindingsFlags): Promise<void> {
  const { engine, store } = app;
  // It refuses a chat that was deleted.
  engine.chats.view(chat);
  const all = findingsIn(store, chat);
  const chosen = (numbers: number[]): Finding[] =>
    [...new Set(numbers)].map((number) => {
      const finding = all[number - 1];
      if (!finding)
        throw new Problem(`There is no finding ${number}: chat ${chat} has ${plural(all.length, 'finding')}.`);
      return Finding.parse(finding);
    });
  const { fix, dismiss, reopen } = flags;
  if (fix) return follow(app, chat, flags, () => fixFindings(engine, chat, chosen(fix)));
  if (dismiss) await markFindings(engine, chat, { type: 'review.dismissed', findings: chosen(dismiss) });
  if (reopen) await markFindings(engine, chat, { type: 'review.reopened', findings: chosen(reopen) });
  printFindings(app, chat, flags);
  const reviews = store.log.lineOfTypes(engine.chats.get(chat).head, ['review.finished']);
  const latest = reviews.findLast(({ skipped }) => !skipped);
  if (!dismiss && !reopen) printNote(latest ? outcomeText(latest) : `No review has finished in chat ${chat}.`);
}

function outcomeText(outcome: ReviewOutcome): string {
  return `${gapsText(outcome)}\n${verdictOf(outcome)}. ${outcome.failure ?? ''}`.trim();
}

function printFindings({ store }: App, chat: string, flags: { json?: boolean }): void {
  for (const [at, finding] of findingsIn(store, chat).entries()) {
    const code = citedCode(store, chat, finding);
    const json = { chat, type: 'finding', number: at + 1, ...Finding.parse(finding), code, state: finding.state };
    printAs(flags, json, findingText(finding, at + 1, code));
  }
}

function findingText(finding: PlacedFinding, number: number, code: string | undefined): string {
  const { path, line, text, removed, state } = finding;
  const marks = [removed && 'removed line', !isOpen(finding) && (state === 'sent' ? 'sent for a fix' : state)];
  const heading = [`${number}. ${visibleLine(path)}:${line}`, ...marks.flatMap((mark) => (mark ? `(${mark})` : []))];
  return `${[heading.join(' '), ...(code ? [`> ${code}`] : []), ...text.split('\n')].join('\n   ')}\n`;
}
