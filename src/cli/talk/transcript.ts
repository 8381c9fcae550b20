/** Prints a chat's events, each once. */
import type { App } from '../../app/app.ts';
import type { ChatEvent, EventOf } from '../../protocol/events.ts';
import { isSuccess } from '../../protocol/results.ts';
import { plural } from '../../protocol/sizes.ts';
import { followPlan } from '../../view/plan.ts';
import { unifiedDiff } from '../../workspace/journal.ts';
import { withHooks } from '../follow.ts';
import { factsText, pauseText, progressLine, resultText } from '../report.ts';
import type { Screen } from './screen.ts';
import { markdownLines, painted, withDiffColours } from './styles.ts';

const DIFFS_SHOWN = 8;
const DIFF_LINES = 120;

export type Transcript = {
  add(event: ChatEvent): void;
  /** The last reply, while it may yet turn out to be the answer, before which a bad result must stand. */
  held(): string;
};

export function openTranscript({ engine, store }: App, chat: string, screen: Screen): Transcript {
  const plan = followPlan();
  let [held, lastSaid] = ['', ''];
  /** The changes that were shown for approval just before they were made. */
  let shown: string | undefined;

  const say = (text: string): void => screen.print(`\n${markdownLines(text, screen.width()).join('\n')}`);
  function flush(): void {
    if (held) say(held);
    held = '';
  }
  function print(text: string): void {
    flush();
    screen.print(text);
  }
  function hold(text: string): void {
    flush();
    held = text.trim();
    lastSaid = held || lastSaid;
  }
  const printUsers = (text: string): void => print(`\n${painted(text.replace(/^/gm, '> '), 'bold')}`);

  function printDiffs({ changes: all }: EventOf<'files.changed'>): void {
    const changes = all.filter(({ ignored }) => !ignored);
    for (const change of JSON.stringify(all) === shown ? [] : changes.slice(0, DIFFS_SHOWN)) {
      const lines = unifiedDiff(store.blobs, change).trimEnd().split('\n');
      print(withDiffColours(lines.slice(0, DIFF_LINES).join('\n')));
      if (lines.length > DIFF_LINES) print(painted(`… and ${plural(lines.length - DIFF_LINES, 'more line')}`, 'faint'));
    }
    if (changes.length > DIFFS_SHOWN)
      print(painted(`… and ${plural(changes.length - DIFFS_SHOWN, 'more file')}`, 'faint'));
  }

  function finish(event: EventOf<'task.finished'>): void {
    const [result, answer] = [resultText(event), event.answer.trim()];
    const isGood = isSuccess(event.result);
    if (result && !isGood) screen.print(`\n${painted(result, 'bad')}`);
    if (answer && answer !== lastSaid) hold(answer);
    flush();
    if (event.outcome !== 'done') print(painted('The task was ended.', 'faint'));
    if (factsText(event)) print(`\n${painted(factsText(event), 'faint')}`);
    const tone = event.result === 'answered' ? 'faint' : event.result === 'unchecked' ? 'warn' : 'good';
    if (result && isGood) print(painted(result, tone));
  }

  function add(event: ChatEvent): void {
    const steps = plan(event);
    if (event.type === 'task.finished') finish(withHooks(store, event));
    else if (event.type === 'task.started') {
      lastSaid = '';
      const names = event.attachments.map(({ name }) => `[${name}]`);
      printUsers([event.command ?? event.text, ...names].filter(Boolean).join('\n'));
    } else if (event.type === 'message.queued') printUsers(event.text);
    else if (event.type === 'approval.decided' && event.decision.verdict === 'revise')
      printUsers(event.decision.feedback);
    else if (event.type === 'model.replied') hold(event.reply.text);
    else if (event.type === 'model.stopped') hold(event.text);
    else if (event.type === 'step.ended' && event.summary.trim() !== lastSaid) hold(event.summary);
    else if (event.type === 'task.paused') print(painted(pauseText(event.pause), 'warn'));
    else if (event.type === 'chat.rewound') print(painted('── rewound ──', 'faint'));
    else if (event.type === 'files.changed' && (event.by === 'tool' || event.by === 'command')) printDiffs(event);
    else if (event.type === 'approval.requested') {
      const { approval } = event;
      shown =
        approval.kind === 'call' && approval.intent.kind === 'change'
          ? JSON.stringify(approval.intent.changes)
          : undefined;
      flush();
    }
    const line = progressLine(event, steps, engine.chats.get(chat).state.setup.tools);
    const failed =
      event.type === 'tool.finished' ? event.result.failed : 'run' in event && event.run.status === 'failed';
    if (event.type === 'step.started') print(`\n${painted(line ?? '', 'accent')}`);
    else if (line) print(painted(line, failed ? 'bad' : event.type === 'notice.raised' ? 'warn' : 'faint'));
  }

  return { add, held: () => held };
}
