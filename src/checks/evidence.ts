/** What a colleague would look up first: what the checks say now, the code that they point to, and what the request names. */

import { gist } from '../agent/clip.ts';
import { roomForMessage, windowOf } from '../agent/context.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { lookingAllowancesIn } from '../engine/rules.ts';
import type { Evidence, GrantedPlace } from '../engine/run.ts';
import type { Services } from '../engine/services.ts';
import { goalText } from '../protocol/results.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { excerptsFor, excerptText } from './excerpts.ts';
import { noteBefore, quickRuns } from './goal.ts';
import { acceptedChecks, chooseGoal, isRunAtStart, setGoal, wholeChecks } from './goal-choice.ts';
import { keepReading, slowCheck } from './latest.ts';
import { gistOfFailure } from './output.ts';
import { cheapestFirst } from './probes.ts';
import { recordOf, trySensorsFile } from './records.ts';
import { runSensor } from './run.ts';
import type { Checking } from './task-checks.ts';
import { workOf } from './work.ts';

const EVIDENCE_SHARE = 0.12;
const MOST_TOKENS = 4_000;
const FAILURES_SHARE = 0.15;
const LOOK_UP_MS = 700;

export async function gatherEvidence(run: Omit<Checking, 'work'>): Promise<Evidence[]> {
  const { setup, task, owner, messages, seen } = run.chat.working;
  if (owner) return [];
  const { text: request, attachments, until = [] } = task.request;
  if (until.length > 0) setGoal(run, until, 'user');
  const given = run.chat.working.task.goal?.checks ?? [];
  const others = acceptedChecks(run).filter(
    (sensor) => isRunAtStart(sensor) && !given.some(({ name }) => name === sensor.name),
  );
  const runs = await quickRuns(run, [...given, ...cheapestFirst(others)]);
  const failed = runs.filter(({ status }) => status === 'failed');
  for (const { sensor, status } of runs) if (status !== 'failed') run.checks.sorted.add(sensor);
  await chooseGoal(run, failed);
  const { goal } = run.chat.working.task;
  if (goal) await noteBefore({ ...run, work: await workOf(run) }, runs);

  const asked = [request, ...attachments.map(({ text }) => text)].reduce((sum, text) => sum + estimateTokens(text), 0);
  const state = run.chat.working;
  const budget = Math.min(
    MOST_TOKENS,
    windowOf(state) * EVIDENCE_SHARE,
    Math.max(0, roomForMessage(state) - asked) / 2,
  );
  // Another failure is only named: its output would draw the model away from the request.
  const wanted = failed.filter(
    ({ sensor }) => goal?.checks.some(({ name }) => name === sensor) ?? !run.checks.sorted.has(sensor),
  );
  const room = (budget * FAILURES_SHARE) / wanted.length;
  const passing = runs.filter(({ status }) => status === 'passed').map(({ sensor }) => sensor);
  const unrelated = failed.filter((one) => !wanted.includes(one));
  const checks = [
    ...wanted.map(({ sensor, summary }) =>
      fillPrompt(setup.prompts, 'checks-now', { sensor, summary: gistOfFailure(summary, room) }),
    ),
    ...unrelated.map(({ sensor, failing, summary }) =>
      fillPrompt(setup.prompts, 'checks-now', { sensor, summary: failing?.first.join(', ') ?? gist(summary, 200) }),
    ),
    passing.length > 0 && fillPrompt(setup.prompts, 'checks-pass-now', { sensors: passing.join(', ') }),
    goal && fillPrompt(setup.prompts, 'goal', { goal: goalText(goal) }),
  ]
    .filter(Boolean)
    .join('\n');

  const failure = wanted.map(({ summary }) => summary).join('\n');
  const excerpts = await excerptsFor(run, {
    request,
    failure,
    tokens: budget - estimateTokens(checks),
    ms: LOOK_UP_MS,
  });
  const code = excerpts
    .filter(({ path, hash, text }) => {
      const isKnown = seen[path] === hash && messages.some((message) => message.text.includes(text.trim()));
      return !isKnown && !attachments.some((attached) => attached.text.includes(text.trim()));
    })
    .map((excerpt) => ({
      label: `Code from ${excerpt.path}`,
      text: excerptText(setup.prompts, excerpt),
      seen: { [excerpt.path]: excerpt.hash },
    }));
  return [...code, ...(checks ? [{ label: 'What the checks said at the start', text: checks }] : [])];
}

/** Starts the slow checks while the user types. It needs an overlay, since no journal covers what they write. */
export async function warmChecks(services: Services, place: GrantedPlace, signal: AbortSignal): Promise<void> {
  const { store } = services;
  const { folder } = place.grant;
  const sensors = wholeChecks(trySensorsFile(folder).file?.sensors ?? [], recordOf(store, folder).accepted);
  const allowances = lookingAllowancesIn(services, folder);
  const site = { place, trusts: () => false, allowances, signal };
  for (const sensor of cheapestFirst(sensors.filter(isRunAtStart))) {
    const slow = await slowCheck(store, folder, place, sensor);
    if (!slow || slow.run || !(await place.shell.overlays())) continue;
    await keepReading(store, folder, place, sensor, await runSensor(site, sensor, [], { own: [] }));
  }
}
