import { z } from 'zod';
import { Sensor } from '../protocol/checks.ts';
import { Problem } from '../protocol/problem.ts';
import { defineTool } from './server.ts';

const MOST_STEPS = 50;
const MOST_OPTIONS = 12;
const MOST_QUESTION_CHARS = 4_000;
const MOST_FACT_CHARS = 1_000;

export const plan = defineTool({
  name: 'plan',
  description: 'Propose steps, and a command as proof.',
  traits: { intent: 'plan', verbs: ['Plan', 'Planned'], subject: [] },
  args: z.object({ steps: z.array(z.string()).min(1), check: z.string().optional() }),
  prepare(args) {
    // The window numbers the steps, and the user may reorder them.
    const steps = args.steps.map((step) => step.replace(/^\s*(?:step\s*)?\d+[.):]\s+/i, '').trim()).filter(Boolean);
    if (steps.length === 0 || steps.length > MOST_STEPS)
      throw new Problem(`A plan needs from 1 to ${MOST_STEPS} steps, none empty.`);
    const check = args.check?.trim() || undefined;
    if (check && !Sensor.shape.command.safeParse(check).success)
      throw new Problem('check must be one short shell command that passes once the work is done.');
    // A plan takes effect through its approval.
    return { intent: { kind: 'plan', steps, check }, apply: () => ({ text: 'Proposed.' }) };
  },
});

export const finishStep = defineTool({
  name: 'finish_step',
  description: 'End this step. Set blocked if you cannot go on.',
  traits: { intent: 'finish', verbs: ['Finish the step', 'Finished the step'], subject: [] },
  args: z.object({ summary: z.string().trim().min(1), blocked: z.boolean().optional() }),
  prepare: ({ summary, blocked = false }) => ({
    intent: { kind: 'finish' },
    apply: () => ({
      text: blocked ? 'The user was told.' : 'Noted.',
      finish: { summary, blocked },
    }),
  }),
});

export const askUser = defineTool({
  name: 'ask_user',
  description: 'Ask what only the user can decide.',
  traits: { intent: 'question', verbs: ['Ask', 'Asked'], subject: ['question'] },
  args: z.object({ question: z.string().trim().min(1), options: z.array(z.string()).optional() }),
  prepare({ question, options: given = [] }) {
    const options = [...new Set(given.map((option) => option.trim()).filter(Boolean))];
    if (options.length > MOST_OPTIONS) throw new Problem(`A question can have ${MOST_OPTIONS} options at most.`);
    // A question takes effect through its answer.
    return { intent: { kind: 'question', question, options }, apply: () => ({ text: 'Asked.' }) };
  },
});

export const explore = defineTool({
  name: 'explore',
  description: 'Have a helper research a broad question.',
  readOnly: true,
  traits: { intent: 'explore', verbs: ['Explore', 'Explored'], subject: ['question'] },
  args: z.object({ question: z.string().trim().min(1).max(MOST_QUESTION_CHARS) }),
  // The engine runs the child.
  prepare: ({ question }) => ({ intent: { kind: 'explore', question }, apply: () => ({ text: 'Asked.' }) }),
});

export type KeepFact = (fact: string, everywhere: boolean) => void;

export const remember = defineTool({
  name: 'remember',
  description: 'Keep a lasting fact for later chats.',
  traits: { intent: 'remember', verbs: ['Remember', 'Remembered'], subject: ['fact'] },
  args: z.object({
    fact: z.string().trim().min(1).max(MOST_FACT_CHARS),
    scope: z.enum(['project', 'user']).optional(),
  }),
  prepare: ({ fact, scope }, _, keep: KeepFact) => ({
    intent: { kind: 'remember', fact },
    apply() {
      keep(fact, scope === 'user');
      return { text: 'Remembered.' };
    },
  }),
});
