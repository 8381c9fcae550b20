/** What an editor can set for a session: the mode and the thinking effort. Each holds from the next task on. */
import { RequestError, type SessionConfigOption, type SessionModeState } from '@agentclientprotocol/sdk';
import type { App } from '../../app/app.ts';
import type { UserMessage } from '../../engine/user-messages.ts';
import { Effort } from '../../protocol/model.ts';

const MODES = {
  steps: {
    name: 'Step by step',
    description: 'You approve the plan, and each step',
    planning: true,
    approvals: 'steps',
  },
  plan: { name: 'Plan, then work', description: 'You approve only the plan', planning: true, approvals: 'plan' },
  writes: {
    name: 'Ask at each write',
    description: 'You approve each edit and command too',
    planning: true,
    approvals: 'writes',
  },
  direct: { name: 'No plan', description: 'Junior works at once', planning: false, approvals: 'plan' },
  read: { name: 'Read only', description: 'Junior answers, and changes nothing', planning: false, approvals: 'plan' },
} as const;
type Mode = keyof typeof MODES;

export type SessionSettings = {
  shown(): { modes: SessionModeState; configOptions: SessionConfigOption[] };
  set(option: string, value: string): void;
  /** Gives the chat the mode's access, where that has changed, and says how the next task is to run. */
  prepare(): Promise<Pick<UserMessage, 'planning' | 'approvals' | 'effort'>>;
};

export function openSettings({ engine }: App, chat: string): SessionSettings {
  const { grant, ownGrant, task, finished } = engine.chats.get(chat).state;
  const settings = engine.services.settings();
  const last = (task ?? finished.at(-1))?.request;
  const { approvals, effort: usual } = last ?? settings;
  const plans = last?.planFirst ?? settings.planning;
  let mode: Mode = grant?.access === 'read' ? 'read' : plans || approvals === 'writes' ? approvals : 'direct';
  let effort = usual;

  return {
    shown() {
      const all = Object.entries(MODES).map(([id, { name, description }]) => ({ id, name, description }));
      const modes = all.map(({ id: value, ...words }) => ({ value, ...words }));
      const efforts = Effort.options.map((value) => ({ value, name: `Thinking: ${value}` }));
      return {
        modes: { currentModeId: mode, availableModes: all },
        configOptions: [
          { id: 'mode', name: 'Mode', category: 'mode', type: 'select', currentValue: mode, options: modes },
          {
            id: 'effort',
            name: 'Thinking effort',
            category: 'thought_level',
            type: 'select',
            currentValue: effort,
            options: efforts,
          },
        ],
      };
    },
    set(option, value) {
      if (option === 'mode' && Object.hasOwn(MODES, value)) mode = value as Mode;
      else if (option === 'effort' && Effort.safeParse(value).success) effort = value as Effort;
      else throw RequestError.invalidParams(undefined, `there is no ${option} named ${value}`);
    },
    async prepare() {
      const { grant: now, status } = engine.chats.view(chat);
      if (grant && (mode === 'read') !== (now?.access === 'read')) {
        // A task that has not ended would go on with the access that it had.
        if (status === 'paused' || status === 'waiting') await engine.drop(chat);
        const access = mode === 'read' ? 'read' : grant.access === 'read' ? 'write' : grant.access;
        await engine.setGrant(chat, { ...grant, access }, access !== grant.access || ownGrant);
      }
      return { planning: MODES[mode].planning, approvals: MODES[mode].approvals, effort };
    },
  };
}
