/** Decides whether a prepared call runs, is refused, or waits for a person. */
import type { FileChange, Grant } from '../../protocol/files.ts';
import { type Guard, guardOf as guardByName } from '../../protocol/guards.ts';
import type { ApprovalMode, Rule } from '../../protocol/settings.ts';
import { allWords, type ShellReader } from '../../protocol/shell-line.ts';
import type { Call, Intent } from '../../protocol/tools.ts';
import { allowsLine, appearingIn, startsOf } from './command-rules.ts';
import { fitsPattern } from './pattern.ts';
import { possibleCommands } from './wide-reading.ts';

export type Judgement =
  | { verdict: 'allow' }
  | { verdict: 'deny'; why: string }
  | { verdict: 'ask'; why: string; always: Rule[]; personal: boolean };

/** `planned` says that the user approved a plan for this task. */
export type Permissions = {
  grant: Grant | null;
  approvals: ApprovalMode;
  planned: boolean;
  rules: Rule[];
  /** Knows the other names that links give to guarded files. */
  guardOf?: GuardOf;
  /** The tool that the call's own can stand in for. */
  like?: string;
};
type GuardOf = (path: string) => Guard | undefined;

/** `read` is used only for a command. */
export function judge(call: Call, intent: Intent, permissions: Permissions, read: ShellReader): Judgement {
  const folder = permissions.grant?.folder;
  const rules = permissions.rules.filter((rule) => rule.folder === undefined || rule.folder === folder);
  const { like } = permissions;
  const own = rules.filter((rule) => rule.on === 'tool' && namesTool(rule, call.name));
  const isInherited = (rule: Rule): boolean =>
    rule.on === 'tool' && rule.verdict !== 'allow' && namesTool(rule, like ?? '');
  const onTool = own.length === 0 && like ? rules.filter(isInherited) : own;
  const onCommands = rules.filter((rule) => rule.on === 'command');
  const line = intent.kind === 'command' ? intent.command : undefined;
  const wary = onCommands.filter((rule) => rule.verdict !== 'allow');
  const applying = [...onTool, ...(line ? appearingIn(wary, line, read) : [])];

  const denial = applying.find((rule) => rule.verdict === 'deny');
  if (denial) return { verdict: 'deny', why: `The user's rules forbid \`${denial.match}\`. Do not work around that.` };
  const beyond = beyondGrant(intent, permissions.grant);
  if (beyond) return { verdict: 'deny', why: beyond };

  const { guardOf = guardByName } = permissions;
  const personal = needsPerson(intent, guardOf);
  if (personal) return { verdict: 'ask', why: personal, always: [], personal: true };
  const cwd = intent.kind === 'command' && intent.cwd ? [`${intent.cwd}/`] : [];
  const secret = [...cwd, ...(line ? wordsIn(line, read) : [])].find((word) => guardOf(word) === 'secret');
  if (secret)
    return { verdict: 'ask', why: `It names ${secret}, which may hold secrets.`, always: [], personal: false };

  const outsideWrite = intent.kind === 'outside' && !intent.readOnly;
  const lineAllowed = line !== undefined && allowsLine(onCommands, line, read);
  // A rule about this very command is more exact than one about all commands.
  const asking = applying.find((rule) => rule.verdict === 'ask' && !(rule.on === 'tool' && lineAllowed));
  if (asking) {
    return { verdict: 'ask', why: `Your rules ask before “${asking.match}”.`, always: [], personal: outsideWrite };
  }
  if (lineAllowed || onTool.some((rule) => rule.verdict === 'allow')) return { verdict: 'allow' };

  const why = reasonToAsk(intent, permissions);
  if (!why) return { verdict: 'allow' };
  const on = intent.kind === 'command' ? 'command' : 'tool';
  const matches = line !== undefined ? startsOf(read(line)) : [call.name];
  const always = matches.map((match): Rule => ({ on, match, verdict: 'allow', ...(folder && { folder }) }));
  return { verdict: 'ask', why, always, personal: outsideWrite };
}

/** An outside tool's bare name is enough to forbid it on any server, and never to allow it. */
function namesTool({ match, verdict }: Rule, name: string): boolean {
  return fitsPattern(match, name) || (verdict !== 'allow' && fitsPattern(`mcp__*__${match}`, name));
}

function wordsIn(line: string, read: ShellReader): string[] {
  const { commands, clean } = read(line);
  return (clean ? commands : possibleCommands(line, read)).flatMap(allWords);
}

/** Whether the call can change anything beyond the chat itself. */
export function writes(intent: Intent): boolean {
  switch (intent.kind) {
    case 'read':
    case 'job':
    case 'plan':
    case 'question':
    case 'explore':
    case 'finish':
    case 'remember':
      return false;
    case 'command':
      return !(intent.discard && intent.sandboxed);
    case 'outside':
      return !intent.readOnly;
    case 'change':
    case 'commit':
      return true;
  }
}

function beyondGrant(intent: Intent, grant: Grant | null): string | undefined {
  // Where nothing can keep a command from writing, a person decides.
  if (!writes(intent) || (intent.kind === 'command' && intent.discard)) return undefined;
  if (grant?.access === 'read') {
    return 'This folder is open for reading only. Describe the change instead, or ask the user for write access.';
  }
  return grant || intent.kind === 'outside' ? undefined : 'This chat has no folder. Ask the user to grant one.';
}

/** What no rule, mode or flag lets through. */
function needsPerson(intent: Intent, guardOf: GuardOf): string | undefined {
  const isSecret = (path: string): boolean => guardOf(path) === 'secret';
  function guarded(paths: string[]): string | undefined {
    const path = paths.find(guardOf);
    if (path === undefined) return undefined;
    return isSecret(path) ? `${path} may hold secrets.` : `${path} can make something run.`;
  }
  switch (intent.kind) {
    case 'read':
      return guarded(intent.paths.filter(isSecret));
    case 'change':
      return guarded(intent.changes.map((change) => change.path));
    case 'commit':
      return intent.outside ?? guarded(intent.paths);
    case 'command':
      return intent.outside ?? (intent.sandboxed ? undefined : 'It runs outside the sandbox, with all your rights.');
    case 'outside':
    case 'job':
    case 'plan':
    case 'question':
    case 'explore':
    case 'finish':
    case 'remember':
      return undefined;
  }
}

function reasonToAsk(intent: Intent, { approvals, planned }: Permissions): string | undefined {
  if (!writes(intent)) return undefined;
  if (intent.kind === 'outside') return `${intent.server} may change things that rewind cannot undo.`;
  const deleted = intent.kind === 'change' ? deletedBy(intent.changes) : undefined;
  if (deleted) return `It deletes ${deleted}.`;
  if (approvals === 'writes') return 'You chose to approve every write.';
  return planned || approvals === 'plan' ? undefined : 'No approved plan covers it.';
}

/** A file that goes is moved, not deleted, when its bytes arrive at another path. */
function deletedBy(changes: FileChange[]): string | undefined {
  const arriving = Map.groupBy(changes, (change) => change.after?.hash);
  return changes.find(({ before, after }) => before && !after && !arriving.get(before.hash)?.pop())?.path;
}
