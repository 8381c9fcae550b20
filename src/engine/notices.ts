import type { Run } from './run.ts';

const told = new WeakMap<Run['hub'], Set<string>>();

/** True once for each key in a task, so that a notice is not repeated. The hub lives exactly as long as the task. */
export function isFirstTime({ hub }: Run, key: string): boolean {
  const keys = told.get(hub) ?? new Set();
  if (keys.has(key)) return false;
  told.set(hub, keys.add(key));
  return true;
}

/** Tells the user, and not the model. */
export function notice({ chat }: Run, text: string): void {
  chat.append({ type: 'notice.raised', text });
}

export function noticeOnce(run: Run, text: string): void {
  if (isFirstTime(run, text)) notice(run, text);
}
