import { z } from 'zod';
import { request } from './request.ts';

export const HookRun = z.object({
  event: z.string(),
  command: z.string(),
  source: z.string(),
  status: z.enum(['passed', 'blocked', 'failed']),
  output: z.string(),
  ms: z.number(),
});
export type HookRun = z.infer<typeof HookRun>;

/** An `AGENTS.md` file, a skill or the list of skills, as it entered the context. */
export const Guide = z.object({ kind: z.enum(['guide', 'skill']), path: z.string(), tokens: z.number() });
export type Guide = z.infer<typeof Guide>;

/** `text` is for the model, and empty when there is nothing to say. `notices` are for the user. */
export type Guidance = { text: string; guides: Guide[]; notices: string[] };

export type HookView = {
  /** A hash of the handler and its files as they are now, so that the user trusts only what was shown. */
  fingerprint: string;
  event: string;
  matcher: string;
  command: string;
  source: string;
  seconds: number;
  trust: 'trusted' | 'changed' | 'untrusted';
  /** The project's files that the command names. `changed` is since the hook was trusted. */
  files: { path: string; changed: boolean }[];
};

/** Something in a hook file that Junior does not run. */
export type LeftOut = { source: string; why: string };

export type HookList = { hooks: HookView[]; leftOut: LeftOut[] };

export const TRUST_WARNING =
  'Hooks run outside the sandbox, with your rights. Trust ends when a hook, or a file that it names, changes.';

/** Spells out the characters with which a command could hide part of itself from the person asked to trust it. */
export function showHidden(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

const folder = z.object({ folder: z.string() });
const chosen = folder.extend({ fingerprints: z.array(z.string()) });

export const hookRequests = {
  'hook/list': request(folder).returns<HookList>(),
  /** Refused when a hook has changed since it was listed. */
  'hook/trust': request(chosen).returns<HookList>(),
  'hook/distrust': request(chosen).returns<HookList>(),
};
