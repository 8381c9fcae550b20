/** Hands the model a folder's guide when it first touches the folder, and counts the skills that it reads. */
import { basename } from 'node:path';
import { windowOf } from '../../agent/context.ts';
import { nestedGuides } from '../../feedback/guides/agents-files.ts';
import { fitGuides, guideBudget, NESTED_INTRO } from '../../feedback/guides/prompt.ts';
import type { EventBody } from '../../protocol/events.ts';
import type { Guide } from '../../protocol/hooks.ts';
import { estimateTokens } from '../../protocol/tokens.ts';
import { isFirstTime } from '../first-time.ts';
import type { Observer } from '../observer.ts';

export const guideObserver: Observer = {
  async afterCall(run, { call, intent, changes }, result) {
    if (!run.project || result.failed) return result;
    const state = run.chat.working;
    const isNew = ({ path }: { path: string }): boolean => !state.guides.some((guide) => guide.path === path);
    const changed = changes.map(({ path }) => path);
    const paths = intent.kind === 'read' ? intent.paths : changed;
    const found = nestedGuides(run.project.workspace.root, paths);

    const path = (call.name === 'read_file' && paths[0]) || '';
    const isSkill = basename(path) === 'SKILL.md';
    const readItself: Guide[] =
      isSkill || found.files.some((file) => file.path === path)
        ? [{ kind: isSkill ? 'skill' : 'guide', path, tokens: estimateTokens(result.text) }]
        : [];
    // The model needs no copy of a guide that it has just read or written.
    const unseen = found.files.filter((file) => isNew(file) && file.path !== path && !changed.includes(file.path));
    const { text, guides, notices } = fitGuides(unseen, guideBudget(windowOf(state)));

    const events: EventBody[] = [
      ...[...readItself.filter(isNew), ...guides].map((guide): EventBody => ({ type: 'guide.loaded', guide })),
      ...[...found.notices, ...notices]
        .filter((notice) => isFirstTime(run, notice))
        .map((notice): EventBody => ({ type: 'notice.raised', text: notice })),
    ];
    if (events.length > 0) run.chat.append(...events);
    return text ? { ...result, text: `${result.text}\n\n${NESTED_INTRO}\n${text}` } : result;
  },
};
