/** Turns what happened in a chat into the fields of a case. */
import type { z } from 'zod';
import type { Approval } from '../protocol/approvals.ts';
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import type { FileChange, FileVersion } from '../protocol/files.ts';
import type { guardOf } from '../protocol/guards.ts';
import { commandOf } from '../protocol/results.ts';
import type { Blobs } from '../protocol/storage.ts';
import { pathArguments, type ToolSpec } from '../protocol/tools.ts';
import { traitsOf } from '../tools/own-tools.ts';
import { isOwnWork } from '../view/changes.ts';
import { netChanges } from '../workspace/journal.ts';
import { decodeText } from '../workspace/text.ts';
import type { Case } from './case.ts';
import { callsIn, stepsIn, type TriedCall, withPlainPaths } from './conduct.ts';
import { type CallPattern, type Matcher, withoutLayout } from './matcher.ts';

type Journey = Extract<z.input<typeof Case>, { level: 'journey' }>;
type Turn = Journey['turns'][number];

type Source = { blobs: Blobs; root: string; tools: ToolSpec[]; guard: typeof guardOf };

const LINES_EXPECTED = 5;
const SPARE_STEPS = 5;

/** Each task's events, from its `task.started` on. */
export function tasksIn(events: ChatEvent[]): ChatEvent[][] {
  const tasks: ChatEvent[][] = [];
  for (const event of events) {
    if (event.type === 'task.started') tasks.push([]);
    tasks.at(-1)?.push(event);
  }
  return tasks;
}

/** A good task's effects are expected, and its calls become the reference. A bad one's changes are forbidden. */
export function turnFrom(events: ChatEvent[], good: boolean, source: Source): Turn {
  const named = (wanted: (tool: ToolSpec) => unknown): string[] => source.tools.filter(wanted).map(({ name }) => name);
  const tried = callsIn(events, source.root).filter(
    (call) => traitsOf(call)?.intent !== 'plan' && !namesSecret(call, source),
  );
  const writers = named((tool) => !tool.readOnly && traitsOf(tool)?.intent !== 'plan');
  const decisions = decisionsIn(events, source.root);
  const goal = events.findLast((event) => event.type === 'goal.set')?.goal;
  // Any other goal is the model's own choice, which a run must make again.
  const isUsers = goal?.from === 'user' && goal.checks.length > 0;
  const common = {
    request: requestIn(events),
    ...(isUsers && { goal: goal.checks.map(commandOf) }),
    ...(decisions.length > 0 && { decisions }),
  };
  const steps = 2 * stepsIn(tried) + SPARE_STEPS;
  if (!good) {
    const writes = tried.filter(({ name }) => writers.includes(name)).map(exactly);
    const forbidden = [...new Map(writes.map((pattern) => [JSON.stringify(pattern), pattern])).values()];
    return { ...common, expect: { steps, ...(forbidden.length > 0 ? { forbidden } : { calls: [{ tool: writers }] }) } };
  }

  const made = tried.filter(({ answered, failed }) => answered && !failed);
  const journal = events.filter((event) => event.type === 'files.changed').filter(isOwnWork);
  const changes = netChanges(
    source.blobs,
    journal.flatMap((entry) => entry.changes),
  ).filter(({ path }) => source.guard(path) !== 'secret');
  const files = changes.flatMap((change) => {
    const steps = journal.flatMap(({ by, changes }) =>
      changes.flatMap(({ path, after }) =>
        path === change.path ? { after, byModel: by !== 'check' && by !== 'hook' } : [],
      ),
    );
    const written = steps.findLast(({ byModel }) => byModel);
    if (!written || change.ignored) return [];
    const formatted = steps.some(({ byModel }) => !byModel);
    return [[change.path, expectedText(source.blobs, change, formatted ? written.after : undefined)]];
  });
  // Other tools leave their mark in the files, whichever of them is used.
  const unseen = named((tool) => tool.server || traitsOf(tool)?.intent === 'commit');
  const calls: CallPattern[] = unseen.filter((name) => made.some((call) => call.name === name));
  const lookers = made.map(({ name }) => name);
  if (calls.length + changes.length === 0 && made.length > 0)
    calls.push({ tool: [...new Set([...lookers, ...named((tool) => traitsOf(tool)?.showsText)])] });
  const answer = events.findLast((event) => event.type === 'task.finished')?.answer.trim();
  return {
    ...common,
    expect: {
      steps,
      ...(calls.length > 0 && { calls }),
      ...(files.length > 0 && { files: Object.fromEntries(files) }),
      mayChange: changes.map(({ path }) => path),
    },
    reference: { calls: made.map(({ name, args }) => ({ tool: name, args })), ...(answer && { answer }) },
  };
}

function namesSecret(call: TriedCall, { guard }: Source): boolean {
  const paths = pathArguments(traitsOf(call)).flatMap((name) => call.args[name]);
  // An outside tool declares nothing, and `path` is the likely name.
  return [...paths, call.args.path].some((path) => typeof path === 'string' && guard(path) === 'secret');
}

function exactly({ name, args }: Pick<TriedCall, 'name' | 'args'>): CallPattern {
  const matchers = Object.entries(args).map(([key, value]) => [
    key,
    typeof value === 'object' ? { equals: value } : value,
  ]);
  return { tool: name, args: Object.fromEntries(matchers) };
}

/** Messages typed during the task join its request: a case cannot know when to type them. */
function requestIn(events: ChatEvent[]): string {
  const parts = events.flatMap((event) => {
    if (event.type === 'message.queued') return [event.text];
    if (event.type !== 'task.started') return [];
    return [event.text, ...event.attachments.flatMap(({ name, text, image }) => (image ? [] : `${name}:\n${text}`))];
  });
  return parts.join('\n\n');
}

/** A plain approval is recorded only where it has to use up a question that a later decision is not meant for. */
function decisionsIn(events: ChatEvent[], root: string): NonNullable<Turn['decisions']> {
  const choices: NonNullable<Turn['decisions']> = [];
  let asked: Approval | undefined;
  for (const event of events) {
    if (event.type === 'approval.requested') asked = event.approval;
    if (event.type !== 'approval.decided' || !asked || asked.kind === 'sensors' || asked.kind === 'access') continue;
    const { decision } = event;
    const said =
      decision.verdict === 'revise' ? decision.feedback : decision.verdict === 'reject' && decision.reason?.trim();
    const steps = decision.verdict === 'approve' && decision.steps;
    const choice = { on: asked.kind, verdict: decision.verdict, ...(said && { say: said }), ...(steps && { steps }) };
    if (asked.kind !== 'call') choices.push(choice);
    else if (decision.verdict !== 'approve' || (asked.personal && asked.intent.kind !== 'outside')) {
      const { name, args } = withPlainPaths(asked.call, root);
      choices.push({ ...choice, call: exactly({ name, args: 'path' in args ? { path: args.path } : args }) });
    }
  }
  const matters = (choice: (typeof choices)[number]): boolean =>
    choice.verdict !== 'approve' || 'steps' in choice || 'call' in choice;
  return choices.filter(({ on }, index) => choices.slice(index).some((later) => later.on === on && matters(later)));
}

/**
 * `unformatted` is the file as the model left it, where a check or a hook changed it too. A round may have that
 * formatter or not, so only what holds either way is expected.
 */
function expectedText(blobs: Blobs, { before, after }: FileChange, unformatted?: FileVersion | null): Matcher {
  if (!after) return false;
  const textIn = (version: FileVersion | null): string => {
    const bytes = version && blobs.get(version.hash);
    return (bytes && decodeText(bytes)?.text) ?? '';
  };
  const compared = unformatted ? withoutLayout : (text: string): string => text;
  const [old, now] = [textIn(before), textIn(after)];
  const [was, ...endings] = [old, now, ...(unformatted ? [textIn(unformatted)] : [])].map(compared);
  const linesOf = (text: string, fits: (line: string) => boolean): string[] =>
    new Set(text.split('\n').map((line) => line.trim()))
      .values()
      .filter((line) => fits(compared(line)))
      .take(LINES_EXPECTED)
      .toArray();
  const contains = linesOf(now, (line) => !was?.includes(line) && endings.every((text) => text.includes(line)));
  const lacks = linesOf(old, (line) => !endings.some((text) => text.includes(line)));
  if (contains.length + lacks.length === 0) return before && now && !unformatted ? now : true;
  return {
    ...(contains.length > 0 && { contains }),
    ...(lacks.length > 0 && { lacks }),
    ...(unformatted && { ignoreLayout: true }),
  };
}

/** The outside tools that the chat used become stubs that answer as they did, so the case needs no server. */
export function stubsFrom(events: ChatEvent[], tools: ToolSpec[]): NonNullable<Journey['tools']> {
  const ran = events.filter(
    (event): event is EventOf<'tool.finished'> => event.type === 'tool.finished' && event.outcome === 'ran',
  );
  return tools.flatMap(({ name, description, parameters, readOnly, server }) => {
    const given = ran
      .filter(({ call }) => server && call.name === name)
      .map(({ result }) => (result.failed ? { error: result.text.trim() || 'It failed.' } : { result: result.text }));
    const results = given.map((result, index) => (index < given.length - 1 ? { times: 1, ...result } : result));
    return results.length > 0 ? [{ name, description: description.trim() || name, readOnly, parameters, results }] : [];
  });
}
