import { isDeepStrictEqual } from 'node:util';
import type { App } from '../../app/app.ts';
import { harnessView } from '../../checks/harness-view.ts';
import { openHarnessJobs } from '../../checks/jobs.ts';
import { adoptRule, recordRuling, restoreLesson, ruleChange } from '../../checks/lessons.ts';
import { readSensorsFile, saveSensors } from '../../checks/records.ts';
import { listHooks, setTrust } from '../../hooks/trust.ts';
import { SENSORS_PATH } from '../../protocol/checks.ts';
import type { Grant } from '../../protocol/files.ts';
import type { harnessRequests } from '../../protocol/harness.ts';
import type { HookList, hookRequests } from '../../protocol/hooks.ts';
import { Problem } from '../../protocol/problem.ts';
import type { Handlers } from '../../protocol/request.ts';
import { reviewRules } from '../../review/findings.ts';
import { findChange, prefixOf } from '../../review/git-change.ts';
import { nothingIn, openReviewChat, reviewAgain, reviewChange } from '../../review/on-request.ts';
import { branchNames } from '../../review/range.ts';
import { fixFindings, markFindings } from '../../review/settling.ts';
import { diffOf } from '../../workspace/journal.ts';
import { realFolder } from '../../workspace/workspace.ts';
import { grantOf } from './folders.ts';

export function harnessRoutes(app: App): Handlers<typeof harnessRequests & typeof hookRequests> {
  const { store, engine } = app;
  const jobs = openHarnessJobs(app);

  const granted = (folder: string): Grant => grantOf(app, realFolder(folder));

  function writable(folder: string): string {
    const grant = granted(folder);
    if (grant.access === 'read') throw new Problem(`Junior may only read ${folder}. Give it write access first.`);
    return grant.folder;
  }

  async function trustHooks(
    folder: string,
    fingerprints: string[],
    trusted: boolean,
    outside?: boolean,
  ): Promise<HookList> {
    const list = await setTrust(
      { folder: grantOf(app, folder).folder, records: store.records },
      fingerprints,
      trusted,
      outside,
    );
    app.changed('harness');
    return list;
  }

  return {
    'hook/list': ({ folder }) => listHooks({ folder: grantOf(app, folder).folder, records: store.records }),
    'hook/trust': ({ folder, fingerprints, outside }) => trustHooks(folder, fingerprints, true, outside),
    'hook/distrust': ({ folder, fingerprints }) => trustHooks(folder, fingerprints, false),
    async 'harness/get'(params) {
      const { folder } = granted(params.folder);
      // Read first: a job that ends meanwhile must not look finished beside results from before it.
      const job = jobs.stateOf(folder);
      const review = { on: store.settings.get().review, rules: reviewRules(folder, '') };
      return { job, review, ...(await harnessView(app, folder)) };
    },
    'sensors/save'({ file, seen, ...params }) {
      const folder = writable(params.folder);
      try {
        if (seen !== undefined && !isDeepStrictEqual(seen, readSensorsFile(folder) ?? null))
          throw new Problem(`${SENSORS_PATH} changed in the meantime, so nothing was saved. Check it, and try again.`);
        saveSensors(store, folder, file);
      } finally {
        app.changed('harness');
      }
    },
    'harness/start': ({ folder, job }) => void jobs.start(granted(folder), job),
    'harness/cancel': ({ folder }) => jobs.cancel(granted(folder).folder),
    'lesson/preview'({ folder, rule }) {
      const change = ruleChange(store, granted(folder).folder, rule);
      return { diff: diffOf(store.blobs, change), hash: change.after?.hash ?? '' };
    },
    'lesson/adopt'({ folder, ...approved }) {
      adoptRule(store, writable(folder), approved);
      app.changed('harness');
    },
    'lesson/dismiss'({ folder, lesson }) {
      recordRuling(store, granted(folder).folder, lesson);
      app.changed('harness');
    },
    'lesson/restore'({ folder, lesson }) {
      restoreLesson(store, granted(folder).folder, lesson);
      app.changed('harness');
    },
    async 'review/branches'({ folder }) {
      const options = { cwd: granted(folder).folder };
      await prefixOf(options);
      return branchNames(options);
    },
    async 'review/start'({ folder, target }) {
      const grant = granted(folder);
      const change = await findChange(target, { cwd: grant.folder });
      if (change.files.length === 0) throw new Problem(nothingIn(change));
      const chat = openReviewChat(engine, grant, change);
      // It fails only where nothing can be stored, and the chat then shows a review with no end.
      reviewChange(engine, chat, change, store.settings.get().effort).catch(() => undefined);
      return chat;
    },
    'review/run': ({ chat }) => reviewAgain(engine, chat),
    'review/fix': ({ chat, findings }) => fixFindings(engine, chat, findings),
    'review/dismiss': ({ chat, findings }) => markFindings(engine, chat, { type: 'review.dismissed', findings }),
    'review/reopen': ({ chat, findings }) => markFindings(engine, chat, { type: 'review.reopened', findings }),
  };
}
