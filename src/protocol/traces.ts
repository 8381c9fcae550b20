import { z } from 'zod';
import type { RawReply, Reply, Usage, WireMessage, WireRequest } from './model.ts';
import { request } from './request.ts';
import type { TaskResult } from './results.ts';

/** One timed thing in a task. `id` is the event that began it, and `last` the one that ended it. */
export type Span = {
  id: number;
  last: number;
  kind: 'model' | 'tool' | 'check' | 'hook' | 'approval';
  name: string;
  /** The part of the task: planning, a step, or the finish. */
  stage: string;
  start: number;
  ms: number;
  failed: boolean;
  model?: { name: string; usage?: Usage; firstTokenMs?: number; repairs: number; aside: boolean };
};

export type TaskTotals = {
  outcome: string;
  result: TaskResult | null;
  model: string;
  modelCalls: number;
  toolCalls: number;
  tokens: number;
  ms: number;
  answer: string;
  files: string[];
  /** How each check stood at the end, and whether that leaves the task failing. */
  checks: string[];
  failing: boolean;
};

/** One task is one trace, whatever pauses and restarts it had. */
export type Trace = {
  task: number;
  title: string;
  spans: Span[];
  totals: TaskTotals;
  /** The model's window, and the prompts that the user had reworded. */
  context: number;
  overridden: string[];
  /** For a task that was run again from a frame: how the first run went. */
  original?: { chat: string; totals: TaskTotals };
};

/** What went into a span and what came out. A model call's request is its `added` messages, after those `kept`. */
export type Frame = {
  input: string;
  output: string;
  call?: { kept: number; added: WireMessage[]; raw?: RawReply; reply?: Reply };
};

/** A model call's request, whole. */
export type SentRequest = {
  request: WireRequest;
  /** The request as rebuilt has the hash that was recorded. */
  exact: boolean;
  /** How many of its messages the previous request had too, and how many that one had in all. */
  shared: number;
  previous: number;
};

/** A frame with its whole request, as it leaves Junior. */
export type WholeFrame = Omit<Frame, 'call'> & { call?: SentRequest & { raw?: RawReply; reply?: Reply } };

export const TraceExport = z.object({
  enabled: z.boolean().default(false),
  /** Langfuse's address if there is a public key; else an OTLP/HTTP collector's. */
  url: z
    .string()
    .trim()
    .refine(
      (url) => url === '' || z.url({ protocol: /^https?$/ }).safeParse(url).success,
      'Give an address that starts with http:// or https://.',
    )
    .default(''),
  publicKey: z.string().trim().default(''),
  /** Whether prompts, replies and tool output are sent, or only names, times and counts. */
  content: z.boolean().default(true),
});
export type TraceExport = z.infer<typeof TraceExport>;

/** The largest exported chat that is imported, in bytes. */
export const ARCHIVE_LIMIT = 100 * 2 ** 20;

const chat = z.object({ chat: z.string() });

export const traceRequests = {
  /** Without `task`, the latest. `tasks` lists them all. */
  'trace/get': request(chat.extend({ task: z.number().optional() })).returns<{
    tasks: { id: number; title: string }[];
    trace: Trace | null;
  }>(),
  /** By the span's `id` and `last`. */
  'trace/frame': request(chat.extend({ span: z.number(), last: z.number() })).returns<Frame>(),
  'trace/request': request(chat.extend({ span: z.number() })).returns<SentRequest>(),
  /** Runs the task again from a model call, in a new chat on a private copy of the folder. Gives the chat's id. */
  'trace/rerun': request(
    chat.extend({
      span: z.number(),
      text: z.string().trim().min(1).optional(),
      model: z.string().optional(),
      baseUrl: z.string().optional(),
    }),
  ).returns<string>(),
  /** Whether a rerun was given a model of its own, which choosing another does not change. */
  'chat/has-own-model': request(chat).returns<boolean>(),
  'chat/export': request(chat).returns<{ archive: string; warning?: string }>(),
  'chat/import': request(z.object({ archive: z.string() })).returns<string>(),
  'export/get': request(z.object({})).returns<TraceExport & { hasKey: boolean; failure?: string }>(),
  /** `key` is Langfuse's secret key, or a collector's Authorization header. Absent keeps it, but only for the same address. Empty removes it. */
  'export/set': request(TraceExport.extend({ key: z.string().trim().optional() })).returns<void>(),
  /** Puts back the settings and the key from before the last change. */
  'export/undo': request(z.object({})).returns<void>(),
};
