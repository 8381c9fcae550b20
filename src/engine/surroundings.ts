/** The line of the brief that says where the model is: the system, the project's environment and the state of git. */
import { basename } from 'node:path';
import { fillPrompt } from '../agent/prompts.ts';
import { visibleLine } from '../protocol/visible.ts';
import { projectEnvironment } from '../system/toolchain.ts';
import { askGit, splitNul } from '../workspace/git.ts';
import { inRepository } from '../workspace/listing.ts';
import type { Evidence, Observed } from './run.ts';

const SYSTEMS: Partial<Record<NodeJS.Platform, string>> = { linux: 'Linux', darwin: 'macOS', win32: 'Windows' };
const FILES_NAMED = 8;
/** The model can ask git itself, so a slow repository is not waited for. */
const GIT_MS = 1_000;

/** Nothing, where the chat's last such line still holds. */
export async function surroundingsOf({ chat, place, signal }: Observed, early?: Promise<string>): Promise<Evidence[]> {
  const { root } = place.workspace;
  const git = await (early ?? gitState(root, signal));
  const { VIRTUAL_ENV, CONDA_PREFIX } = projectEnvironment(root, root, place.grant.folder);
  const python = VIRTUAL_ENV ?? CONDA_PREFIX;
  const name = SYSTEMS[process.platform] ?? process.platform;
  const system = python ? `${name}, with the Python environment ${basename(python)} active` : name;
  const text = fillPrompt(chat.state.setup.prompts, 'surroundings', { system, git });
  const last = chat.state.messages.findLast((message) => message.role === 'user' && message.text.includes(system));
  return last?.text.split('\n').includes(text) ? [] : [{ label: 'System and git state', text }];
}

/** Never fails. */
export async function gitState(cwd: string, stop: AbortSignal): Promise<string> {
  if (!inRepository(cwd)) return 'No git.';
  const signal = AbortSignal.any([stop, AbortSignal.timeout(GIT_MS)]);
  const args = ['status', '--porcelain', '-z', '--branch', '--no-renames', '--', '.'];
  const [head, ...entries] = splitNul((await askGit(args, { cwd, signal }).catch(() => '')) ?? '');
  if (!head) return '';
  const branch = head.slice('## '.length);
  if (entries.length === 0) return `Git: ${branch}, clean.`;
  const named = entries.slice(0, FILES_NAMED).map((entry) => visibleLine(entry.trim().replace(/ +/, ' ')));
  const more = entries.length > FILES_NAMED ? [`${entries.length - FILES_NAMED} more`] : [];
  return `Git: ${branch}, uncommitted: ${[...named, ...more].join(', ')}`;
}
