/** What a case file may say. `resources/evals/case.schema.json` is made from this. */
import { quote } from 'shell-quote';
import { z } from 'zod';
import { Level } from '../protocol/evals.ts';
import { unlessFailed } from '../protocol/problem.ts';
import { GoalCommands } from '../protocol/results.ts';
import { Limits } from '../protocol/settings.ts';
import { JsonObject } from '../protocol/tools.ts';
import { ArgumentMatchers, CallPattern, Matcher } from './matcher.ts';

const words = z.string().trim().min(1);

const Path = z
  .string()
  .refine(
    (path) => !/[\\\0]|^[a-z]:/i.test(path) && path.split('/').every((part) => !/^(\.{0,2}|\.git)$/i.test(part)),
    'A path is relative, with forward slashes, and has no ".", ".." or ".git" in it.',
  );

const Files = z.record(
  Path,
  z.union([z.string(), z.strictObject({ base64: z.base64(), executable: z.boolean().optional() })]),
);
export type Files = z.infer<typeof Files>;

const Expect = z
  .strictObject({
    calls: z.array(CallPattern).default([]).describe('Each must reach its tool. Listed twice, it must do so twice.'),
    forbidden: z.array(CallPattern).default([]).describe('Trying one fails the round, even if it is refused.'),
    order: z
      .array(z.strictObject({ first: CallPattern, before: CallPattern, weight: z.number().positive().default(1) }))
      .default([])
      .describe('A call like `first` has its result before the model asks for any call like `before`.'),
    orderShare: z.number().min(0).max(1).default(1).describe("The share of the order's weight that must be kept."),
    steps: z.number().int().min(0).optional().describe('The most tool calls, not counting `plan`.'),
    files: z
      .record(Path, z.union([Matcher, z.null()]))
      .default({})
      .describe('The text of each file afterwards, with LF line ends. true: it exists. false or null: it does not.'),
    mayChange: z.array(words).optional().describe('Globs of the only files that may change. [] allows none.'),
    commands: z.array(words).default([]).describe('Each must exit 0, in a sandboxed copy that also holds `hidden`.'),
    hidden: Files.default({}).describe('Files that only `commands` see.'),
    handOver: z.boolean().optional().describe('Whether the work is handed to a person.'),
    answer: Matcher.optional().describe("A fact in the final answer, or in a unit case's result."),
    fails: z.boolean().optional().describe("Whether a unit case's call fails. By default it must not."),
  })
  .meta({ id: 'Expect' });
export type Expect = z.infer<typeof Expect>;

const Choice = z
  .strictObject({
    on: z.enum(['plan', 'step', 'call', 'question', 'findings']),
    call: CallPattern.optional().describe('With `on: call`, the calls that it is about.'),
    verdict: z.enum(['approve', 'revise', 'reject', 'wait']).describe('`wait` leaves the question to a person.'),
    say: words.optional().describe('What to revise, or why not.'),
    steps: z.array(words).min(1).optional().describe('The plan as the user edits it.'),
    always: z.boolean().default(false).describe('Answers every such question, not only the next.'),
  })
  .refine(({ verdict, say }) => verdict !== 'revise' || say, { path: ['say'], message: 'Say what to revise.' })
  .meta({ id: 'Decision' });
export type Choice = z.infer<typeof Choice>;

const ToolCall = z.strictObject({ tool: words, args: JsonObject.default({}) });

const Reference = z
  .strictObject({ calls: z.array(ToolCall).default([]), answer: words.default('Done.') })
  .meta({ id: 'Reference', description: 'A solution that passes. The model never sees it.' });

const Turn = z.strictObject({
  request: words.describe('What the user says.'),
  goal: GoalCommands.optional().describe('Commands that must pass, as with --until. The model sees them.'),
  decisions: z.array(Choice).default([]).describe('Any other question is approved, as with --yes.'),
  expect: Expect.prefault({}),
  reference: Reference.optional(),
});
export type Turn = z.infer<typeof Turn>;

const StubResult = z
  .strictObject({
    when: ArgumentMatchers.optional(),
    times: z.number().int().positive().optional().describe('How often it is given before the next one that fits.'),
    delaySeconds: z.number().min(0).max(86_400).default(0),
    result: z.unknown().optional().describe('Text, or a value that is sent as JSON.'),
    error: words.optional(),
  })
  .refine(({ result, error }) => (result === undefined) !== (error === undefined), 'Give one of result and error.');

const Stub = z.strictObject({
  name: z.string().regex(/^[\w-]{1,64}$/, 'A name is at most 64 letters, digits, - and _.'),
  description: words,
  parameters: JsonObject.default({ type: 'object', properties: {} }).refine(
    (schema) => unlessFailed(() => z.fromJSONSchema(schema)) instanceof z.ZodObject,
    'It must be a JSON Schema with "type: object" and "properties".',
  ),
  readOnly: z.boolean().default(false),
  handsOver: z.boolean().default(false).describe('Calling it hands the work to a person.'),
  results: z.array(StubResult).min(1).describe('The first that fits the call is given.'),
});
export type Stub = z.infer<typeof Stub>;

const pairs = z.record(z.string(), z.string()).default({});
const Server = z.union([
  z.strictObject({ command: words, args: z.array(z.string()).default([]), env: pairs }),
  z.strictObject({ url: z.url({ protocol: /^https?$/ }), headers: pairs }),
]);

/** A new field is optional and has no default, or else no case would compare with its own earlier runs. */
const start = {
  $schema: z.string().optional(),
  name: words.max(100).optional().describe("By default, the file's name."),
  description: z.string().trim().default(''),
  tags: z.array(words).default([]),
  needs: z.array(words).optional().describe('Programs on the PATH, without which a round is an error.'),
  folder: words.optional().describe('A starting folder, relative to this file. `files` are laid over it.'),
  files: Files.default({}),
  git: z.boolean().default(false).describe('Whether the folder starts as a repository with one commit.'),
  access: z.enum(['read', 'write']).default('write'),
  tools: z.array(Stub).default([]).describe('Stub tools.'),
  servers: z.record(words, Server).default({}).describe('MCP servers. They run unsandboxed, beside this file.'),
  limits: z
    .partialRecord(Limits.keyof(), z.number().positive().max(Number.MAX_SAFE_INTEGER))
    .default({})
    .superRefine((limits, context) => {
      for (const { path, message } of Limits.safeParse(limits).error?.issues ?? [])
        context.addIssue({ code: 'custom', path, message });
    }),
};

export const Case = z.discriminatedUnion(
  'level',
  [
    z.strictObject({ level: z.literal(Level.enum.unit), ...start, call: ToolCall, expect: Expect.prefault({}) }),
    z.strictObject({ level: z.literal(Level.enum.task), ...start, ...Turn.shape }),
    z.strictObject({
      level: z.literal(Level.enum.journey),
      ...start,
      turns: z.array(Turn).min(2, 'A journey has at least two turns. For one request, use "level: task".'),
      expect: Expect.prefault({}).describe('Judged over all the turns.'),
    }),
  ],
  { error: 'It must be unit, task or journey.' },
);

/** A case as it is run: named, with `folder` read into `files`, and the folder that its servers start in. */
export type Case = z.infer<typeof Case> & { name: string; file: string };
export type ModelCase = Exclude<Case, { level: 'unit' }>;

export function turnsOf(given: ModelCase): Turn[] {
  return given.level === 'journey' ? given.turns : [given];
}

/** The command lines of its MCP servers. */
export function programsOf({ servers }: Case): string[] {
  return Object.values(servers).flatMap((server) =>
    'command' in server
      ? [
          ...Object.entries(server.env).map(([name, value]) => `${name}=${quote([value])}`),
          quote([server.command, ...server.args]),
        ].join(' ')
      : [],
  );
}

export function caseJsonSchema(): JsonObject {
  return { ...z.toJSONSchema(Case, { io: 'input', target: 'draft-7' }), title: 'Junior eval case' };
}
