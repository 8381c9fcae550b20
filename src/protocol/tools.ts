import { z } from 'zod';
import { Commit, FileChange } from './files.ts';
import { Image } from './images.ts';

export const JsonObject = z.record(z.string(), z.unknown());
export type JsonObject = z.infer<typeof JsonObject>;

/** Undefined where the text is not JSON. */
export function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The fields of a parsed value, where it has any. */
export function fieldsOf(value: unknown): JsonObject {
  return typeof value === 'object' && value !== null ? (value as JsonObject) : {};
}

export function typeOfValue(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** The call of another program that a hook is shown in place of a tool's. `{name}` stands for an argument. */
export const HookForm = z.union([
  /** The lines of an `apply_patch`. The `+` or `-` before an argument marks each of its lines. */
  z.object({ patch: z.array(z.string()) }),
  /** The words of a shell command. */
  z.object({ command: z.array(z.string()) }),
  /** A tool with the same arguments, but for those `renamed`. Its paths are absolute. */
  z.object({ name: z.string(), renamed: z.record(z.string(), z.string()).optional(), defaults: JsonObject.optional() }),
]);
export type HookForm = z.infer<typeof HookForm>;

/** What the rest of Junior needs to know of one of its own tools, so that nothing else names it. */
export const ToolTraits = z.object({
  /** The kind of its calls' intents. */
  intent: z.enum([
    'read',
    'change',
    'command',
    'job',
    'commit',
    'plan',
    'question',
    'explore',
    'finish',
    'remember',
    'report',
  ]),
  /** How a call is described to the user: as asked for, and as done. */
  verbs: z.tuple([z.string(), z.string()]),
  /** The arguments that follow the verb. */
  subject: z.array(z.string()),
  /** The arguments that hold paths in the project. */
  paths: z.array(z.string()).optional(),
  /** Those of `paths` that may name a revision instead. */
  revisions: z.array(z.string()).optional(),
  /** The arguments that hold a file's text or a pattern for it, which may well look like JSON. */
  verbatim: z.array(z.string()).optional(),
  /** Its result shows what files hold. */
  showsText: z.boolean().optional(),
  /** Other programs' names for it. Only a tool that reads may be guessed at. */
  aliases: z.array(z.string()).optional(),
  /** What a call is of no use without: a git repository, or a look at the text that it quotes. */
  needs: z.enum(['repository', 'look']).optional(),
  /** A tool that it can stand in for. A rule that forbids that one, or asks about it, holds for this one too. */
  like: z.string().optional(),
  /** Only Junior calls it. */
  unoffered: z.boolean().optional(),
  /** The argument whose items each stand for a call's own arguments of the same names. */
  batch: z.string().optional(),
  /**
   * By hook dialect, or for `both`. With none, a command is shown as `Bash` and any other call as it is. With `eachFile`,
   * hooks see one call for each file that it changes.
   */
  hooks: z.object({ claude: HookForm, codex: HookForm, both: HookForm, eachFile: z.boolean() }).partial().optional(),
});
export type ToolTraits = z.infer<typeof ToolTraits>;

/** The arguments that can hold nothing but paths. */
export function pathArguments(traits: ToolTraits | undefined): string[] {
  return traits?.paths?.filter((name) => !traits.revisions?.includes(name)) ?? [];
}

/** A tool as the model is told of it. A tool that is not marked read-only counts as writing. */
export const ToolSpec = z.object({
  name: z.string(),
  description: z.string(),
  parameters: JsonObject,
  readOnly: z.boolean(),
  /** The outside MCP server that it comes from; absent for Junior's own tools. */
  server: z.string().optional(),
  /** `mcp__SERVER__TOOL` as the server spells it, where `name` had to differ. */
  realName: z.string().optional(),
  traits: ToolTraits.optional(),
});
export type ToolSpec = z.infer<typeof ToolSpec>;

/** A call as read from a reply. With `problem` set, it is answered with that text and never run. */
export const Call = z.object({
  id: z.string(),
  name: z.string(),
  args: JsonObject,
  problem: z.string().optional(),
  /** Junior made this call itself, to a tool with these traits that the model is not offered. */
  own: ToolTraits.optional(),
});
export type Call = z.infer<typeof Call>;

/** What a prepared call will do. Policy judges this, and approval binds to its hash. Paths are resolved and relative. */
export const Intent = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('read'), paths: z.array(z.string()) }),
  z.object({ kind: z.literal('change'), changes: z.array(FileChange), warning: z.string().optional() }),
  z.object({
    kind: z.literal('command'),
    command: z.string(),
    sandboxed: z.boolean(),
    /** What has to run outside the sandbox and why, for the person who is asked. If it is `sandboxed`, that is only a part. */
    outside: z.string().optional(),
    /** Where it starts, if not at the top of the project. */
    cwd: z.string().optional(),
    /** It was made while nothing may change. In the sandbox, what it writes is thrown away. */
    discard: z.boolean().optional(),
  }),
  z.object({ kind: z.literal('job'), job: z.string(), stop: z.boolean() }),
  z.object({
    kind: z.literal('commit'),
    message: z.string(),
    paths: z.array(z.string()),
    branch: z.string().optional(),
    outside: z.string().optional(),
    /** What runs outside the sandbox is, or may be, the project's own code. */
    unconfined: z.boolean().optional(),
  }),
  z.object({ kind: z.literal('outside'), server: z.string(), readOnly: z.boolean() }),
  z.object({ kind: z.literal('plan'), steps: z.array(z.string()), check: z.string().optional() }),
  z.object({ kind: z.literal('question'), question: z.string(), options: z.array(z.string()) }),
  z.object({ kind: z.literal('explore'), question: z.string() }),
  z.object({ kind: z.literal('finish') }),
  z.object({ kind: z.literal('remember'), fact: z.string() }),
]);
export type Intent = z.infer<typeof Intent>;

/** `text` and `images` are for the model; the rest is for the engine and the window. */
export const ToolResult = z.object({
  text: z.string(),
  images: z.array(Image).optional(),
  failed: z.boolean().optional(),
  /** The blob that holds the whole output, where `text` was capped. */
  full: z.string().optional(),
  /** `text` is only a part, and says how to read on. */
  cut: z.boolean().optional(),
  /** Nothing was done, and the same call again confirms it. */
  held: z.boolean().optional(),
  /** What a child hands to its owner. It ends the child's task. */
  report: JsonObject.optional(),
  /** It ends the step, or with `blocked` pauses the task. */
  finish: z.object({ summary: z.string(), blocked: z.boolean() }).optional(),
  /** Files whose content the model now knows, with the hash of their bytes. */
  seen: z.record(z.string(), z.string()).optional(),
  commit: Commit.optional(),
  exitCode: z.number().optional(),
  /** What the sandbox refused: a host, `localhost:port`, an outside folder, or `read:` and a hidden path. */
  blocked: z.array(z.string()).optional(),
  /** How the sandbox made the command fail. They are part of `text` too. */
  hindrances: z.array(z.string()).optional(),
  /** The id of the background job that the command became. */
  job: z.string().optional(),
  /** The chat of the explorer that gave the answer. */
  child: z.string().optional(),
  /** What a language server found wrong after a change. It is part of `text` too. */
  errors: z.object({ summary: z.string(), detail: z.string() }).optional(),
  /** For the user, once in a chat. */
  notice: z.string().optional(),
});
export type ToolResult = z.infer<typeof ToolResult>;

/**
 * What the user opened to sandboxed commands: hosts and local ports, outside `folders` to write in, hidden paths that
 * are `readable`, and variables that look secret.
 */
export type Allowances = { hosts: string[]; folders?: string[]; readable?: string[]; variables?: string[] };

/** What a built-in tool needs to know of the task. It travels in the MCP request's `_meta`. */
export type CallContext = Allowances & {
  /** The hash of each file as the model last saw it. A file that differs now is not overwritten. */
  seen: Record<string, string>;
  /** For a commit, the files that the chat has changed: what `git_commit` takes by default. */
  changed: string[];
  /** Files that changed during a command, by nobody knows whom. */
  unsure?: string[];
  /** For a commit: the journal of the files in `changed` and `unsure`, oldest first, and when it began. */
  journal?: { steps: (FileChange & { unsure?: boolean })[]; since: number };
  /** For the landing of an attempt. */
  landing?: FileChange[];
  /** The most bytes of output that the model has room for. */
  outputBytes: number;
  /** The tool's time limit. */
  seconds: number;
  /** A command may change nothing, because no plan is approved yet or the folder is open for reading only. */
  discard?: boolean;
  /** The user let this one command out of the sandbox. */
  unsandboxed: boolean;
  /** This very call was `held` before. */
  confirmed: boolean;
};

/** The harness's own mark of omitted text. A write that contains it is refused. */
export const CUT_MARK = '[junior: cut';

/** Whether a call may have effects that a record of changed files would not show. */
export function mayChangeUnseen(intent: Intent): boolean {
  return intent.kind === 'command' ? !intent.discard : intent.kind === 'outside' && !intent.readOnly;
}
