import { PROMPTS, word } from '../agent/prompts.ts';
import { FEEDBACK_PROMPTS } from '../feedback/prompts.ts';

/** Every prompt that Settings can reword, as Junior words it. */
export const DEFAULT_PROMPTS = { ...PROMPTS, ...FEEDBACK_PROMPTS };

/** `word`, for the prompts that the agent's own layer cannot know. */
export function say(
  prompts: Record<string, string>,
  name: keyof typeof FEEDBACK_PROMPTS,
  values?: Record<string, string | number>,
): string {
  return word({ system: prompts[name] ?? FEEDBACK_PROMPTS[name] }, 'system', values);
}
