import type { Command } from 'commander';
import { applyCopy, previewApply } from '../../engine/rewind/copy.ts';
import { addPlanFlags, agreed, type PlanFlags, pathsIn, showPlan } from '../file-plan.ts';
import { chatId, withApp } from '../session.ts';
import { print, printJson } from '../terminal.ts';

export function register(program: Command): void {
  const command = program
    .command('apply')
    .description("apply the changes in a chat's private copy to the real folder")
    .argument('<id>', 'a chat with sandbox access')
    .argument('[paths...]', "only these files or folders, from the project's top");
  addPlanFlags(command).action((id: string, named: string[], flags: PlanFlags) =>
    withApp(async (app) => {
      const chat = chatId(app, id);
      const folder = app.engine.chats.view(chat).grant?.folder;
      const paths = pathsIn(folder, named);
      const plan = previewApply(app.engine, chat, paths);
      showPlan(chat, plan, app.store.blobs, flags);
      if (plan.changes.length + plan.conflicts.length === 0) return flags.json || print('There is nothing to apply.');
      if (!(await agreed(`Apply to ${folder}?`, flags, plan.conflicts.length))) return undefined;
      await applyCopy(app.engine, { chat, paths, conflicts: flags.conflicts });
      return flags.json ? printJson({ chat, type: 'applied' }) : print(`Applied to ${folder}.`);
    }),
  );
}
