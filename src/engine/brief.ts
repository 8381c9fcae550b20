import { readdirSync } from 'node:fs';
import { clip, gist } from '../agent/clip.ts';
import { MESSAGE_SHARE, roomForMessage, windowOf } from '../agent/context.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { mapOf } from '../code/map.ts';
import { imagesOf, withImages } from '../protocol/images.ts';
import type { Job } from '../protocol/outside-servers.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { inRepository } from '../workspace/listing.ts';
import { answersOf, observe } from './observers.ts';
import { notice } from './recording.ts';
import type { Observed, Run } from './run.ts';
import { surroundingsOf } from './surroundings.ts';

const ENTRIES_NAMED = 40;
const FRESH_MS = 2_000;
const MAP_SHARE = 0.015;
const MOST_MAP_TOKENS = 500;
/** What a compaction keeps of a message that was cut. */
const RECALLED_TOKENS = 400;

/** Words the user's request for the model. */
export async function brief(run: Run): Promise<void> {
  const { head } = run.chat;
  const heard = await observe(run, 'briefing');
  // A hook may have changed it, and so may the user while a model was loading.
  const isFresh = head === run.chat.head && Date.now() - run.chat.working.task.request.at < FRESH_MS;
  if (heard?.refused)
    run.chat.append({
      type: 'task.finished',
      outcome: 'rejected',
      result: null,
      answer: '',
      files: [],
      commits: [],
      checks: [],
    });
  if (!heard || heard.refused) return;
  const state = run.chat.working;
  const { prompts } = state.setup;
  const { text, attachments, planning } = state.task.request;
  const share = windowOf(state) * MESSAGE_SHARE;
  const room = share / attachments.filter(({ image }) => !image).length;
  const attached = attachments.reduce((sum, { text }) => sum + Math.min(room, estimateTokens(text)), 0);
  // The request itself stays whole for as long as it fits at all.
  const request = estimateTokens(text) + attached > roomForMessage(state) ? fit(run, text, share) : text;
  const cut = request === text ? undefined : request;
  const { place } = run;
  const jobs = place?.shell.jobs.list().filter(({ running }) => running) ?? [];
  const isFirst = place && state.messages.length === 0;
  const [project, surroundings, gathered] = await Promise.all([
    isFirst && describeProject({ ...run, place }, text),
    place ? surroundingsOf({ ...run, place }, isFresh ? run.gitState : undefined) : [],
    Array.fromAsync(answersOf(run, (observer, observed) => observer.gathering?.(observed))),
  ]);
  const evidence = [...surroundings, ...gathered.flat()];
  const parts = [
    project,
    ...evidence.map(({ text }) => text),
    jobs.length > 0 && fillPrompt(prompts, 'jobs', { jobs: jobs.map(jobLine).join('\n') }),
    ...heard.added,
    request,
    ...attachments.map(({ name, text }) => fillPrompt(prompts, 'attachment', { name, text: fit(run, text, room) })),
    planning && fillPrompt(prompts, 'planning'),
  ];
  const noGit = run.place && !inRepository(run.place.workspace.root);
  const hasJobs = jobs.length > 0 || undefined;
  const tooLong = attachments.flatMap(({ name, text }) => (estimateTokens(text) > room ? name : []));
  for (const name of cut ? ['Your message', ...tooLong] : tooLong) {
    const rest = place ? ', and can read the rest' : '';
    notice(run, `${name} is too long for the model’s context. The model was given its start and its end${rest}.`);
  }
  run.chat.append({
    type: 'task.briefed',
    text: parts.filter(Boolean).join('\n\n'),
    cut,
    noGit,
    hasJobs,
    evidence: evidence.map(({ label, text }) => ({ label, tokens: estimateTokens(text) })),
    seen: Object.assign({}, ...evidence.map(({ seen }) => seen)),
    ...withImages(imagesOf(attachments)),
  });
}

function jobLine({ id, command, ports }: Job): string {
  return `${id}: ${gist(command, 200)}${ports.map((port) => `, on localhost:${port}`).join('')}`;
}

/** A text that is cut stays whole in a file, where the model can read on. */
function fit({ place }: Run, text: string, tokens: number): string {
  if (estimateTokens(text) <= tokens) return text;
  return clip(text, tokens, place && `the whole is in ${place.shell.keep(text)}`);
}

/** Passes on a message that was typed during the task. */
export async function deliver(run: Run, text: string): Promise<void> {
  const heard = await observe(run, 'hearing', text);
  if (!heard) return;
  const fitted = heard.refused ? text : fit(run, text, windowOf(run.chat.state) * MESSAGE_SHARE);
  run.chat.append({
    type: 'message.delivered',
    added: heard.added.join('\n\n') || undefined,
    refused: heard.refused,
    cut: fitted === text ? undefined : { text: fitted, recalled: fit(run, text, RECALLED_TOKENS) },
  });
}

/** It saves a call or two, and a small model that sees real paths invents fewer. */
async function describeProject(
  { chat: { state }, place, services: { code } }: Observed,
  request: string,
): Promise<string> {
  const [{ root }, origin, { prompts }] = [place.workspace, place.grant.folder, state.setup];
  const tokens = Math.min(MOST_MAP_TOKENS, windowOf(state) * MAP_SHARE);
  const map = await mapOf(code.symbols, { root, origin, request, tokens });
  code.symbols.buildSoon(origin);
  // A bare name at the top says no more than the list does.
  const lines = map.filter(({ path, text }) => text !== path || path.includes('/'));
  const names = readdirSync(root, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules' && !lines.some(({ path }) => path === name))
    .map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name))
    .sort();
  const more = names.length > ENTRIES_NAMED ? [`and ${names.length - ENTRIES_NAMED} more`] : [];
  const files = [...names.slice(0, ENTRIES_NAMED), ...more].join(', ');
  if (lines.length === 0) return fillPrompt(prompts, files ? 'files' : 'files-none', { files });
  const mapped = fillPrompt(prompts, 'map', { map: lines.map(({ text }) => text).join('\n') });
  return files ? `${mapped}\n${fillPrompt(prompts, 'map-rest', { files })}` : mapped;
}
