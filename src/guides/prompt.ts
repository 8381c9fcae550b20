/** Words guides and skills for the model, within a share of its window. */

import { PROMPTS } from '../agent/prompts.ts';
import type { Guidance, Guide } from '../protocol/hooks.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { CUT_MARK } from '../protocol/tools.ts';
import { findSkills, type GuideFolders, type Skill, topGuides } from './files.ts';
import type { GuideFile } from './imports.ts';

const SHORT_DESCRIPTION = 100;

/** The tokens that guides may take at one time. */
export function guideBudget(context: number): number {
  return Math.min(Math.floor(context / 8), 10_000);
}

/** What opens a guide's text, wherever the model is given it. */
export function guideTag(path: string): string {
  return `<guide path=${JSON.stringify(path)}>`;
}

/** The longest start of `text` that fits, in whole lines where there are any. */
function startOf(text: string, tokens: number): string {
  let kept = text;
  while (estimateTokens(kept) > tokens) {
    kept = kept.slice(0, Math.floor((kept.length * tokens) / (estimateTokens(kept) + 1)));
  }
  const lineEnd = kept.lastIndexOf('\n');
  return kept === text ? text : kept.slice(0, lineEnd > kept.length / 2 ? lineEnd : undefined).toWellFormed();
}

/** Short guides stay whole, and long ones share the rest evenly, so that no guide is lost to another's length. */
export function fitGuides(files: GuideFile[], budget: number): Guidance {
  const kept = new Map<GuideFile, string>();
  let left = budget;
  for (const file of files.toSorted((a, b) => estimateTokens(a.text) - estimateTokens(b.text))) {
    const text = startOf(file.text, Math.max(0, Math.floor(left / (files.length - kept.size))));
    kept.set(file, text);
    left -= estimateTokens(text);
  }

  const notices: string[] = [];
  const sections = files.map((file) => {
    let text = kept.get(file) ?? '';
    if (text !== file.text) {
      const [shown, all] = [text.split('\n').length, file.text.split('\n').length];
      text += `\n${CUT_MARK} after line ${shown} of ${all}]`;
      notices.push(`${file.path} is too long for this model's window, and was cut after line ${shown} of ${all}.`);
    }
    return { path: file.path, text: `${guideTag(file.path)}\n${text}\n</guide>` };
  });
  return {
    text: sections.map((section) => section.text).join('\n'),
    guides: sections.map(({ path, text }) => ({ kind: 'guide', path, tokens: estimateTokens(text) })),
    notices,
  };
}

function fitSkills(skills: Skill[], budget: number): Guidance {
  const lineOf = (skill: Skill, length?: number): string =>
    `- ${skill.name} (${skill.path}): ${skill.description.slice(0, length).toWellFormed()}`;
  const roomy = estimateTokens(skills.map((skill) => lineOf(skill)).join('\n')) <= budget;
  const lines: string[] = [];
  let left = budget;
  for (const skill of skills) {
    const line = lineOf(skill, roomy ? undefined : SHORT_DESCRIPTION);
    left -= estimateTokens(line);
    if (!roomy && left < 0) break;
    lines.push(line);
  }
  const dropped = skills.slice(lines.length).map((skill) => skill.name);
  const rest = dropped.length > 0 ? `, and these were left out: ${dropped.join(', ')}` : '';
  const notices = roomy ? [] : [`The skills do not fit this model's window. Descriptions were shortened${rest}.`];
  const text = lines.join('\n');
  const guides: Guide[] = text ? [{ kind: 'skill', path: 'The list of skills', tokens: estimateTokens(text) }] : [];
  return { text, guides, notices };
}

/** The part of the system prompt that holds the user's and the project's top guides and the list of skills. */
export async function startingGuides(
  o: GuideFolders & { context: number; prompts?: Record<string, string> },
): Promise<Guidance> {
  const wording = { ...PROMPTS, ...o.prompts };
  const top = topGuides(o);
  // Without a folder there is no tool to read a skill with.
  const found = o.root ? await findSkills(o) : { skills: [], notices: [] };
  const guides = fitGuides(top.files, guideBudget(o.context));
  const skills = fitSkills(found.skills, guideBudget(o.context) / 2);
  return {
    text: [guides.text && `${wording.guides}\n${guides.text}`, skills.text && `${wording.skills}\n${skills.text}`]
      .filter(Boolean)
      .join('\n\n'),
    guides: [...guides.guides, ...skills.guides],
    notices: [top, guides, found, skills].flatMap((part) => part.notices),
  };
}
