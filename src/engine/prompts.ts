import { PROMPTS, word } from '../agent/prompts.ts';
import { FEEDBACK_PROMPTS } from '../feedback/prompts.ts';

/** Every prompt that Settings can reword, as Junior words it. */
export const DEFAULT_PROMPTS = { ...PROMPTS, ...FEEDBACK_PROMPTS };

/** What is wrong with a list of prompt names, if one is misspelled. */
export function unknownPrompt(names: string[]): string | undefined {
  const unknown = names.find((name) => !Object.hasOwn(DEFAULT_PROMPTS, name));
  if (unknown === undefined) return undefined;
  return `There is no prompt named ${unknown}. The prompts are ${Object.keys(DEFAULT_PROMPTS).join(', ')}.`;
}

/** `word`, for the prompts that the agent's own layer cannot know. */
export function say(
  prompts: Record<string, string>,
  name: keyof typeof FEEDBACK_PROMPTS,
  values?: Record<string, string | number>,
): string {
  return word({ system: prompts[name] ?? FEEDBACK_PROMPTS[name] }, 'system', values);
}
