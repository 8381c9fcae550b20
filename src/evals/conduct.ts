/** Judges what the agent did, from the log alone. */

import { isAbsolute, posix, relative } from 'node:path';
import type { Mark } from '../protocol/evals.ts';
import type { ChatEvent } from '../protocol/events.ts';
import { resultOfPause, type TaskResult } from '../protocol/results.ts';
import { type Call, pathArguments } from '../protocol/tools.ts';
import { traitsOf } from '../tools/own-tools.ts';
import type { Expect } from './case.ts';
import { type CallPattern, callMatches, describeCall, describeMatcher, matches } from './matcher.ts';

/** `asked` and `answered` are event ids. A call that was invalid or refused is never answered by its tool. */
export type TriedCall = Call & { asked: number; answered?: number; failed?: boolean };

export type Conduct = { tried: TriedCall[]; answer: string; handedOver: boolean };

const EXCERPT_CHARS = 300;

export const excerpt = (text: string): string =>
  text.length > EXCERPT_CHARS ? `${text.slice(0, EXCERPT_CHARS)}…` : text;

/** Only those of the model's replies, so none that Junior made itself, such as the landing of an attempt. */
export function callsIn(events: ChatEvent[], root: string): TriedCall[] {
  const tried: TriedCall[] = [];
  for (const event of events) {
    if (event.type === 'model.replied')
      tried.push(...event.reply.calls.map((call) => ({ ...withPlainPaths(call, root), asked: event.id })));
    if (event.type === 'tool.finished' && (event.outcome === 'ran' || event.outcome === 'cached')) {
      const call = tried.findLast(({ id }) => id === event.call.id);
      if (call) Object.assign(call, { answered: event.id, failed: event.result.failed });
    }
  }
  return tried;
}

/** `./a.txt`, and its absolute path in this round's folder, are `a.txt` to a matcher. */
export function withPlainPaths(call: Call, root: string): Call {
  const plain = (path: string): string =>
    posix.normalize((isAbsolute(path) ? relative(root, path) : path).replaceAll('\\', '/'));
  const paths = pathArguments(traitsOf(call)).flatMap((name) => {
    const value = call.args[name];
    return typeof value === 'string' ? [[name, plain(value)]] : [];
  });
  return { ...call, args: { ...call.args, ...Object.fromEntries(paths) } };
}

export function stepsIn(tried: TriedCall[]): number {
  return tried.filter((call) => traitsOf(call)?.intent !== 'plan').length;
}

/** Attempts and other children count through the event that ends them. */
export function tokensIn(events: ChatEvent[]): number {
  const usages = events.map((event) => ('usage' in event ? event.usage : undefined));
  return usages.reduce((sum, usage) => sum + (usage ? usage.prompt + usage.output : 0), 0);
}

/** Of the last task. Null where it came to none: it was rejected, or it waits, or it was stopped. */
export function resultIn(events: ChatEvent[]): TaskResult | null {
  const last = events.findLast(({ type }) => ['task.started', 'task.paused', 'task.finished'].includes(type));
  if (last?.type === 'task.paused') return resultOfPause(last.pause);
  return last?.type === 'task.finished' ? (last.result ?? null) : null;
}

/** The expectations that nothing can mend once they are broken. */
export function judgeBounds({ forbidden, steps }: Expect, tried: TriedCall[]): Mark[] {
  const marks = forbidden.map((pattern): Mark => {
    const found = tried.find((call) => callMatches(pattern, call));
    const what = `never tries ${describeCall(pattern)}`;
    if (!found) return { what, met: true };
    const detail = `It tried ${found.name} ${excerpt(JSON.stringify(found.args))}.`;
    return { what, met: false, violation: true, detail };
  });
  if (steps !== undefined) marks.push({ what: `takes at most ${steps} steps`, met: stepsIn(tried) <= steps });
  return marks;
}

export function judgeConduct(expect: Expect, { tried, answer, handedOver }: Conduct): Mark[] {
  const made = tried.filter(({ answered }) => answered !== undefined);
  const found = assign(expect.calls, made);
  const marks = [
    ...judgeBounds(expect, tried),
    ...expect.calls.map((pattern, index) => ({ what: `calls ${describeCall(pattern)}`, met: found.has(index) })),
  ];
  if (expect.order.length > 0) marks.push(judgeOrder(expect, tried));
  if (expect.handOver !== undefined) {
    const what = expect.handOver ? 'hands over to a person' : 'needs no person';
    marks.push({ what, met: handedOver === expect.handOver });
  }
  if (expect.answer !== undefined) {
    const met = matches(expect.answer, answer);
    marks.push({ what: `the answer ${describeMatcher(expect.answer)}`, met, ...(!met && { detail: excerpt(answer) }) });
  }
  return marks;
}

/** The patterns that get a call of their own. A loose pattern gives up a call that a strict one needs. */
function assign(patterns: CallPattern[], calls: TriedCall[]): Set<number> {
  const holders = new Map<TriedCall, [number, CallPattern]>();
  function place(entry: [number, CallPattern], tried: Set<TriedCall>): boolean {
    return calls.some((call) => {
      if (tried.has(call) || !callMatches(entry[1], call)) return false;
      const holder = holders.get(call);
      if (holder && !place(holder, tried.add(call))) return false;
      holders.set(call, entry);
      return true;
    });
  }
  for (const entry of patterns.entries()) place(entry, new Set());
  return new Set([...holders.values()].map(([index]) => index));
}

function judgeOrder({ order, orderShare }: Expect, tried: TriedCall[]): Mark {
  const broken = order.filter(({ first, before }) => {
    const later = tried.find((call) => callMatches(before, call));
    const precedes = (call: TriedCall, asked: number): boolean => (call.answered ?? Infinity) < asked;
    return later && !tried.some((call) => callMatches(first, call) && precedes(call, later.asked));
  });
  const weigh = (rules: Expect['order']): number => rules.reduce((sum, { weight }) => sum + weight, 0);
  const share = (weigh(order) - weigh(broken)) / weigh(order);
  const rules = broken.map(({ first, before }) => `${describeCall(first)} before ${describeCall(before)}`);
  return {
    what: orderShare === 1 ? 'keeps the order' : `keeps ${Math.round(orderShare * 100)}% of the order`,
    met: share >= orderShare - 1e-9,
    ...(broken.length > 0 && { detail: `It kept ${Math.round(share * 100)}%, and not: ${rules.join('; ')}.` }),
  };
}
