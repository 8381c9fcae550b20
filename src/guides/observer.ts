/** Hands the model a folder's guide when it first touches the folder, and counts the skills that it reads. */
import { basename } from 'node:path';
import { windowOf } from '../agent/context.ts';
import { fillPrompt } from '../agent/prompts.ts';
import type { Working } from '../agent/state.ts';
import { isFirstTime } from '../engine/notices.ts';
import type { Observer } from '../engine/observer.ts';
import type { EventBody } from '../protocol/events.ts';
import type { Guide } from '../protocol/hooks.ts';
import { estimateTokens } from '../protocol/tokens.ts';
import { type GuideFile, nestedGuides } from './agents-files.ts';
import { fitGuides, type Guidance, guideBudget, guideTag } from './prompt.ts';

export const guideObserver: Observer = {
  /** A change that the model chose without knowing the folder's guide is handed back with that guide. */
  async beforeCall({ chat, project }, _call, intent) {
    if (!project || intent.kind !== 'change') return undefined;
    const state = chat.working;
    const paths = intent.changes.map(({ path }) => path);
    const files = nestedGuides(project.workspace.root, paths).files.filter(({ path }) => !paths.includes(path));
    const unsent = files.filter((file) => !isLoaded(state, file) && sentAt(state, file) < 0);
    // What came with an earlier call of this same reply has not been read yet.
    const reply = state.messages.findLastIndex(({ role }) => role === 'assistant');
    if (unsent.length === 0 && files.every((file) => sentAt(state, file) < reply)) return undefined;
    return { deny: withGuides(state, fillPrompt(state.setup.prompts, 'guide-first'), unsent) };
  },

  async afterCall(run, { call, intent, changes }, result) {
    if (!run.project || result.failed) return result;
    const state = run.chat.working;
    const changed = changes.map(({ path }) => path);
    const paths = intent.kind === 'read' ? intent.paths : changed;
    const found = nestedGuides(run.project.workspace.root, paths);

    const path = (call.name === 'read_file' && paths[0]) || '';
    const isSkill = basename(path) === 'SKILL.md';
    const readItself: Guide[] =
      (isSkill || found.files.some((file) => file.path === path)) && !isLoaded(state, { path })
        ? [{ kind: isSkill ? 'skill' : 'guide', path, tokens: estimateTokens(result.text) }]
        : [];
    // The model needs no copy of a guide that it has just read or written.
    const fresh = found.files.filter(
      (file) => !isLoaded(state, file) && file.path !== path && !changed.includes(file.path),
    );
    const { guides, notices } = fit(state, fresh);

    const events: EventBody[] = [
      ...[...readItself, ...guides].map((guide): EventBody => ({ type: 'guide.loaded', guide })),
      ...[...found.notices, ...notices]
        .filter((notice) => isFirstTime(run, notice))
        .map((notice): EventBody => ({ type: 'notice.raised', text: notice })),
    ];
    if (events.length > 0) run.chat.append(...events);
    const unsent = fresh.filter((file) => sentAt(state, file) < 0);
    return unsent.length > 0 ? { ...result, text: withGuides(state, result.text, unsent) } : result;
  },
};

function isLoaded({ guides }: Working, { path }: { path: string }): boolean {
  return guides.some((guide) => guide.path === path);
}

/** The first message that carries the guide, or -1. A refusal may lose to another, so only the messages can tell. */
function sentAt({ messages }: Working, { path }: GuideFile): number {
  const tag = guideTag(path);
  return messages.findIndex(({ role, text }) => role === 'tool' && text.includes(tag));
}

function fit(state: Working, files: GuideFile[]): Guidance {
  return fitGuides(files, guideBudget(windowOf(state)));
}

function withGuides(state: Working, text: string, files: GuideFile[]): string {
  return files.length > 0
    ? `${text}\n\n${fillPrompt(state.setup.prompts, 'guide-nested')}\n${fit(state, files).text}`
    : text;
}
