/** What the user has typed on the waiting card, and how it reaches the engine. */
import { useEffect } from 'react';
import { z } from 'zod';
import type { Decision } from '../../../protocol/approvals.ts';
import type { ChatView } from '../../../protocol/chats.ts';
import { call } from '../../connection/index.ts';
import { askInDialog, Button, Dialog, Log, plural } from '../../kit/index.ts';
import { clearComments, type LineComment, readComments, withComments } from '../../state/comments.ts';
import { addToDraft, focusComposer } from '../../state/drafts.ts';
import { chatKey, keepTyped, readTyped, useTyped } from '../../state/typed.ts';

/** The card's one text field. `sent` is set while the text is on its way to the engine. */
const Words = z.object({ approval: z.number(), text: z.string(), sent: z.boolean().optional() });

const PlanStep = z.object({ id: z.string(), text: z.string() });
export type PlanStep = z.infer<typeof PlanStep>;

const PlanEdits = z.object({
  approval: z.number(),
  steps: z.array(PlanStep),
  /** The latest last, each with the place that it had. */
  deleted: z.array(PlanStep.extend({ index: z.number() })),
  /** One command a line. */
  goal: z.string().optional(),
});
type PlanEdits = z.infer<typeof PlanEdits>;

const wordsKey = ({ id }: ChatView): string => chatKey(id, 'answer');
const planKey = ({ id }: ChatView): string => chatKey(id, 'plan');

type CardWords = {
  text: string | undefined;
  setText(text: string | undefined): void;
  /** Answers with a decision that holds the text. */
  sendWith(decision: Decision): Promise<void>;
};

export function useCardWords(chat: ChatView): CardWords {
  const [stored, set] = useTyped(wordsKey(chat), Words);
  const approval = chat.waiting?.id ?? 0;
  const words = stored?.approval === approval ? stored : undefined;
  return {
    text: words?.text,
    setText: (text) => set(text === undefined ? undefined : { approval, text }),
    async sendWith(decision) {
      if (words) set({ ...words, sent: true });
      await decide(chat, decision).catch((error) => {
        set(words);
        throw error;
      });
    },
  };
}

/** Words on a card that was answered without them go to the message box. A pause only hides the card. */
export function useLeftoverWords(chat: ChatView): void {
  const key = wordsKey(chat);
  const [words] = useTyped(key, Words);
  const left = chat.status !== 'paused' && words?.approval !== chat.waiting?.id ? words : undefined;
  useEffect(() => {
    if (!left) return;
    if (!left.sent && left.text.trim()) addToDraft(chat.id, left.text);
    keepTyped(key, undefined);
  }, [left, key, chat.id]);
}

export function usePlanEdits(chat: ChatView): [PlanEdits | undefined, (edits: PlanEdits) => void] {
  const [edits, set] = useTyped(planKey(chat), PlanEdits);
  return [edits?.approval === chat.waiting?.id ? edits : undefined, set];
}

export function filledSteps(steps: PlanStep[]): string[] {
  return steps.map(({ text }) => text.trim()).filter(Boolean);
}

function editedPlan(chat: ChatView): { steps: string[]; goal?: string[] } | undefined {
  const edits = readTyped(planKey(chat), PlanEdits);
  if (!edits || edits.approval !== chat.waiting?.id) return undefined;
  return { steps: filledSteps(edits.steps), goal: edits.goal?.split('\n').filter((line) => line.trim() !== '') };
}

/** Sends the user's words together with the comments on diff lines and the edits of a waiting plan. */
export async function sendWords(chat: ChatView, text: string, send: (whole: string) => Promise<void>): Promise<void> {
  const comments = readComments(chat.id);
  const { steps, goal = [] } = editedPlan(chat) ?? {};
  const lines = [
    ...(steps ?? []).map((step, index) => `${index + 1}. ${step}`),
    ...goal.map((line) => `Done when: ${line}`),
  ];
  const edited = steps && `I edited the plan to:\n${lines.join('\n')}`;
  await send([withComments(text, comments), edited].filter(Boolean).join('\n\n'));
  clearComments(chat.id, comments);
  if (steps) keepTyped(planKey(chat), undefined);
}

/** Answers the waiting approval. A rejected plan keeps its edits, since its task can be reopened. */
export async function decide(chat: ChatView, decision: Decision): Promise<void> {
  if (!chat.waiting) return;
  const { id: approval, approval: asked } = chat.waiting;
  const answer = (whole: Decision): Promise<void> => call('task/decide', { chat: chat.id, approval, decision: whole });
  if (decision.verdict === 'revise')
    await sendWords(chat, decision.feedback, (feedback) => answer({ ...decision, feedback }));
  else if (decision.verdict === 'reject') await answer(decision);
  else {
    const comments = asked.kind === 'step' || asked.kind === 'plan' ? readComments(chat.id) : [];
    const choice = comments.length > 0 ? await askAboutComments(comments) : 'keep';
    if (choice === 'cancel') return;
    if (choice === 'send') return decide(chat, { verdict: 'revise', feedback: '' });
    const edited = editedPlan(chat);
    await answer({ ...decision, ...edited });
    if (edited) keepTyped(planKey(chat), undefined);
  }
  focusComposer();
}

function askAboutComments(comments: LineComment[]): Promise<'send' | 'keep' | 'cancel'> {
  return askInDialog((choose) => (
    <Dialog
      title={`You have ${plural(comments.length, 'unsent line comment')}`}
      onClose={() => choose('cancel')}
      actions={
        <>
          <Button onClick={() => choose('keep')}>Go on, and send later</Button>
          <Button autoFocus variant="primary" onClick={() => choose('send')}>
            Send as changes
          </Button>
        </>
      }
    >
      <Log label="Line comments" text={withComments('', comments)} />
    </Dialog>
  ));
}
