/** An attempt with no tools: the model is shown the code and the failure, and answers with the corrected code. */

import { windowOf } from '../agent/context.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { excerptsFor, excerptText } from '../checks/excerpts.ts';
import { gistOfFailure } from '../checks/output.ts';
import { isTestFile } from '../checks/weakening.ts';
import { withCorrection } from '../code/corrections.ts';
import type { Observed } from '../engine/run.ts';
import type { CheckRun } from '../protocol/checks.ts';
import type { FileChange } from '../protocol/files.ts';
import { catchProblem, Problem } from '../protocol/problem.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { openText, saving } from '../tools/files/saving.ts';
import { PLAIN_CONTEXT } from '../tools/server.ts';
import { resolveInside } from '../workspace/paths.ts';
import { secretsOf } from '../workspace/secrets/project.ts';
import { spliceBytes } from '../workspace/splice.ts';
import type { Workspace } from '../workspace/workspace.ts';

/**
 * `correct` asks for a correction, and `rewrite` for the code anew. `paths` are the files that may be changed, and
 * `tokens` is the size of the code that is shown of them.
 */
export type Focus = { correct: string; rewrite: string; paths: string[]; tokens: number };
/** `changed` are the files of the first try. */
export type Subject = { request: string; failures: CheckRun[]; changed: string[] };

const CODE_SHARE = 0.25;
const FAILURE_SHARE = 0.012;
const LOOK_UP_MS = 10_000;
const MOST_WORDS_CHARS = 1_500;
const FENCE = /^[ \t]*(?:```|~~~)/m;
const BLOCK = /^([ \t]*)(`{3,}|~{3,})([^\n`]*)\n([\s\S]*?)\n[ \t]*\2[ \t]*$/gm;

/** Undefined where no code is known that the failure is about. */
export async function focusOn(run: Observed, { request, failures, changed }: Subject): Promise<Focus | undefined> {
  if (failures.length === 0) return undefined;
  const { state } = run.chat;
  const { prompts } = state.setup;
  const room = (windowOf(state) * FAILURE_SHARE) / failures.length;
  const failure = failures
    .map(({ sensor, summary }) =>
      fillPrompt(prompts, 'checks-now', { sensor, summary: gistOfFailure(withoutTestCode(summary), room) }),
    )
    .join('\n\n');
  const found = await excerptsFor(run, {
    request,
    failure: failures.map(({ summary }) => summary).join('\n'),
    changed,
    depth: 2,
    tokens: windowOf(state) * CODE_SHARE,
    ms: LOOK_UP_MS,
  });
  // Shown a test, a small model rewrites it. Shown a mask in the place of a secret, any model would write that back.
  const { mask } = secretsOf(run.place.grant.folder).masks();
  const open = found.filter(({ path, text }) => !isTestFile(path) && mask(text) === text);
  if (open.length === 0) return undefined;
  const code = open.map((one) => excerptText(prompts, one)).join('\n\n');
  return {
    correct: fillPrompt(prompts, 'focused', { code, failure, request }),
    rewrite: fillPrompt(prompts, 'focused-anew', { code, failure, request }),
    paths: [...new Set(open.map(({ path }) => path))],
    tokens: open.reduce((sum, { text }) => sum + estimateTokens(text), 0),
  };
}

/** A stack that quotes each frame's line leads a small model to blame the test. The error says the same, with values. */
function withoutTestCode(summary: string): string {
  return summary.replace(/^(\S+):\d+: in .*\n(?: {4}.*\n)*/gm, (frame, path: string) =>
    isTestFile(path) ? '' : frame,
  );
}

/** Whether an answer has new code for each file, or has lost its way. What a small model writes then is a long second thought. */
export function isComplete({ correct, paths }: Focus, answer: string): boolean {
  const words = answer.replace(BLOCK, '').split(FENCE, 1)[0] ?? '';
  if (words.length > MOST_WORDS_CHARS) return true;
  const isNew = (code = ''): boolean => code.includes('\n') && !correct.includes(code.trim());
  return [...answer.matchAll(BLOCK)].filter(({ 4: code }) => isNew(code)).length >= paths.length;
}

/** The changes that an answer's code blocks make. A block goes to the file that is named last before it, or else where it fits. */
export async function changesOfAnswer(ws: Workspace, { paths }: Focus, answer: string): Promise<FileChange[]> {
  const files = new Map(
    paths.flatMap((path) => {
      const place = resolveInside(ws.root, path);
      const file = openText(place);
      return file ? [[path, { place, file }] as const] : [];
    }),
  );
  const texts = new Map<string, string>();
  let from = 0;
  for (const { 0: whole, 3: info = '', 4: code = '', index } of answer.matchAll(BLOCK)) {
    const lead = `${answer.slice(from, index)} ${info} ${code.split('\n', 1)[0]}`;
    from = index + whole.length;
    for (const [path, { file }] of [...files].sort(([a], [b]) => lead.lastIndexOf(b) - lead.lastIndexOf(a))) {
      const corrected = await withCorrection(path, texts.get(path) ?? file.text, code);
      if (corrected === undefined) continue;
      texts.set(path, corrected);
      break;
    }
  }
  const prepared = [...files].map(([path, { place, file }]) => {
    const text = texts.get(path) ?? file.text;
    const bytes = (): Buffer => spliceBytes(file, [{ start: 0, end: file.text.length, text }]);
    return catchProblem(() => saving(ws, PLAIN_CONTEXT, place, file, bytes(), { text: '', known: true }).intent);
  });
  // A write that the file tools would refuse, as for a comment in the place of code, spoils the whole answer.
  if (prepared.some((intent) => intent instanceof Problem)) return [];
  return prepared.flatMap((intent) => ('changes' in intent ? intent.changes : []));
}

/** An answer's words, without its code. */
export function wordsOf(answer: string): string {
  return answer.split(FENCE, 1)[0]?.split('\n\n', 1)[0]?.trim() ?? '';
}
