/** Hands the model a folder's guide when it first touches the folder, and counts the skills that it reads. */
import { basename } from 'node:path';
import { windowOf } from '../agent/context.ts';
import { fillPrompt } from '../agent/prompts.ts';
import type { Working } from '../agent/state.ts';
import { noticeOnce } from '../engine/recording.ts';
import type { Fact, Feature, Observer } from '../engine/run.ts';
import type { Guidance, Guide } from '../protocol/hooks.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { nestedGuides, userSkillFolders } from './files.ts';
import type { GuideFile } from './imports.ts';
import { fitGuides, guideBudget, guideTag, startingGuides } from './prompt.ts';

const observer: Observer = {
  /** A change that the model chose without knowing the folder's guide is handed back with that guide. */
  async beforeCall({ chat, place }, call, intent) {
    if (intent.kind !== 'change' || call.own) return undefined;
    const state = chat.working;
    const paths = intent.changes.map(({ path }) => path);
    const files = nestedGuides(place.workspace.root, paths).files.filter(({ path }) => !paths.includes(path));
    const unsent = files.filter((file) => !isLoaded(state, file) && sentAt(state, file) < 0);
    // What came with an earlier call of this same reply has not been read yet.
    const reply = state.messages.findLastIndex(({ role }) => role === 'assistant');
    if (unsent.length === 0 && files.every((file) => sentAt(state, file) < reply)) return undefined;
    return { deny: withGuides(state, fillPrompt(state.setup.prompts, 'guide-first'), unsent) };
  },

  async afterCall(run, { intent, changes }, result) {
    if (result.failed) return { result };
    const state = run.chat.working;
    const changed = changes.map(({ path }) => path);
    const paths = intent.kind === 'read' ? intent.paths : changed;
    const found = nestedGuides(run.place.workspace.root, paths);

    const path = (intent.kind === 'read' && result.seen && paths[0]) || '';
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

    run.chat.append(...[...readItself, ...guides].map((guide): Fact => ({ type: 'guide.loaded', guide })));
    for (const text of [...found.notices, ...notices]) noticeOnce(run, text);
    const unsent = fresh.filter((file) => sentAt(state, file) < 0);
    return { result: { ...result, text: withGuides(state, result.text, unsent) } };
  },
};

export const guidesFeature: Feature = {
  observer: () => observer,
  guidance: startingGuides,
  readable: userSkillFolders,
};

function isLoaded({ guides, setup }: Working, { path }: { path: string }): boolean {
  return [...setup.guides, ...guides].some((guide) => guide.path === path);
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
