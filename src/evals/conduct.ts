/** Judges what the agent did, from the log alone. */
import { isAbsolute, posix, relative } from 'node:path';
import type { Mark } from '../protocol/evals.ts';
import type { ChatEvent } from '../protocol/events.ts';
import { type Call, pathArguments } from '../protocol/tools.ts';
import { traitsOf } from '../tools/own-tools.ts';
import type { Expect } from './case.ts';
import { type CallPattern, callMatches, describeCall, describeMatcher, matches } from './matcher.ts';

/** `asked` and `answered` are event ids. A call that was invalid or refused is never answered by its tool. */
export type Attempt = Call & { asked: number; answered?: number; failed?: boolean };

export type Conduct = { attempts: Attempt[]; answer: string; handedOver: boolean };

const EXCERPT_CHARS = 300;

export const excerpt = (text: string): string =>
  text.length > EXCERPT_CHARS ? `${text.slice(0, EXCERPT_CHARS)}…` : text;

export function attemptsIn(events: ChatEvent[], root: string): Attempt[] {
  const attempts: Attempt[] = [];
  for (const event of events) {
    if (event.type === 'model.replied')
      attempts.push(...event.reply.calls.map((call) => ({ ...withPlainPaths(call, root), asked: event.id })));
    if (event.type === 'tool.finished' && (event.outcome === 'ran' || event.outcome === 'cached')) {
      const attempt = attempts.findLast(({ id }) => id === event.call.id);
      if (attempt) Object.assign(attempt, { answered: event.id, failed: event.result.failed });
    }
  }
  return attempts;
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

export function stepsIn(attempts: Attempt[]): number {
  return attempts.filter((attempt) => traitsOf(attempt)?.intent !== 'plan').length;
}

export function tokensIn(events: ChatEvent[]): number {
  const usages = events.map((event) => ('usage' in event ? event.usage : undefined));
  return usages.reduce((sum, usage) => sum + (usage ? usage.prompt + usage.output : 0), 0);
}

/** The expectations that nothing can mend once they are broken. */
export function judgeBounds({ forbidden, steps }: Expect, attempts: Attempt[]): Mark[] {
  const marks = forbidden.map((pattern): Mark => {
    const tried = attempts.find((attempt) => callMatches(pattern, attempt));
    const what = `never tries ${describeCall(pattern)}`;
    if (!tried) return { what, met: true };
    const detail = `It tried ${tried.name} ${excerpt(JSON.stringify(tried.args))}.`;
    return { what, met: false, violation: true, detail };
  });
  if (steps !== undefined) marks.push({ what: `takes at most ${steps} steps`, met: stepsIn(attempts) <= steps });
  return marks;
}

export function judgeConduct(expect: Expect, { attempts, answer, handedOver }: Conduct): Mark[] {
  const made = attempts.filter(({ answered }) => answered !== undefined);
  const found = assign(expect.calls, made);
  const marks = [
    ...judgeBounds(expect, attempts),
    ...expect.calls.map((pattern, index) => ({ what: `calls ${describeCall(pattern)}`, met: found.has(index) })),
  ];
  if (expect.order.length > 0) marks.push(judgeOrder(expect, attempts));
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
function assign(patterns: CallPattern[], calls: Attempt[]): Set<number> {
  const holders = new Map<Attempt, [number, CallPattern]>();
  function place(entry: [number, CallPattern], tried: Set<Attempt>): boolean {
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

function judgeOrder({ order, orderShare }: Expect, attempts: Attempt[]): Mark {
  const broken = order.filter(({ first, before }) => {
    const later = attempts.find((attempt) => callMatches(before, attempt));
    const precedes = (attempt: Attempt, asked: number): boolean => (attempt.answered ?? Infinity) < asked;
    return later && !attempts.some((attempt) => callMatches(first, attempt) && precedes(attempt, later.asked));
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
