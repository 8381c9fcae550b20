import { z } from 'zod';
import { CallStyle, type ServerKind } from './model.ts';
import { request } from './request.ts';
import type { SpeedInUse, Tuning } from './speed.ts';

export type Card = { name: string; totalBytes: number; freeBytes: number };
/** One of NVIDIA's. `shared` says that its memory is the machine's own. */
export type Gpu = Card & { index: number; compute: number; shared?: boolean };

export type ContainerEngine = { available: true; name: string; version: string } | { available: false; why: string };

export type Hardware = {
  /** NVIDIA's cards only. Apple's share `memoryBytes`. */
  gpus: Gpu[];
  driver?: string;
  /** AMD's and Intel's cards, as llama-server sees them. They are known once it is installed. */
  otherGpus?: Card[];
  appleSilicon: boolean;
  cores: number;
  memoryBytes: number;
  freeDiskBytes: number;
  engine: ContainerEngine;
};

/** The programs that Junior can run a model with. */
export const Runner = z.enum(['llama.cpp', 'vllm']);
export type Runner = z.infer<typeof Runner>;

export const CatalogueRow = z.object({
  name: z.string(),
  title: z.string(),
  note: z.string(),
  runner: Runner,
  repo: z.string(),
  /** Which of the repository's GGUF files to take. Without it, llama.cpp's copy is converted from safetensors. */
  quant: z.string().optional(),
  /** The hub id to take where the hub refuses that one. */
  fallback: z.string().optional(),
  /** A file in `resources` that llama.cpp uses in place of the model's own chat template. */
  template: z.string().optional(),
  downloadGb: z.number(),
  weightsGb: z.number(),
  /** Of a mixture of experts, the part of the weights that llama.cpp can leave in the machine's memory. */
  expertsGb: z.number().optional(),
  cacheBytesPerToken: z.number(),
  maxContext: z.number(),
  /** The machines that this row is the default for, by the least memory in GB. An earlier row wins. */
  defaultFor: z.partialRecord(z.enum(['gpu', 'apple', 'cpu']), z.number()).default({}),
  /** The least compute capability of the GPU. */
  compute: z.number().optional(),
  /** Wins over the catalogue's image. */
  image: z.string().optional(),
  flags: z.array(z.string()).default([]),
  calls: CallStyle.optional(),
  starter: z.boolean().default(false),
});
export type CatalogueRow = z.infer<typeof CatalogueRow>;

export const Context = z.number().int().min(512).max(16_777_216);
const Name = z.string().trim().min(1).max(1_000);
const Flags = z.array(z.string().max(10_000)).max(200).default([]);
const Parallel = z.number().int().min(1).max(64);

/** A server that someone else runs. Its key is kept with the secrets. */
export const ServerChoice = z.object({
  kind: z.literal('server'),
  baseUrl: Name,
  model: Name.optional(),
  context: Context.optional(),
  calls: CallStyle.optional(),
});
export type ServerChoice = z.infer<typeof ServerChoice>;

/** `model` is a catalogue name, a hub id with an optional `:QUANT`, or the absolute path of a folder or GGUF file. */
export const LlamaChoice = z.object({
  kind: z.literal('llama.cpp'),
  model: Name,
  context: Context.optional(),
  flags: Flags,
});
export type LlamaChoice = z.infer<typeof LlamaChoice>;

/** `model` is a catalogue name, a hub id, or the absolute path of a folder. */
export const VllmChoice = z.object({
  kind: z.literal('vllm'),
  model: Name,
  context: Context.optional(),
  flags: Flags,
  tensorParallel: Parallel.optional(),
  pipelineParallel: Parallel.optional(),
  image: Name.optional(),
  /** On the loopback of the engine's machine. Without it, any free one. */
  port: z.number().int().min(1).max(65_535).optional(),
  /** A remote engine, `ssh://user@host:port`. */
  host: Name.optional(),
  /** The fingerprint of that host's key, once the user has accepted it. */
  hostKey: Name.optional(),
});
export type VllmChoice = z.infer<typeof VllmChoice>;

export const ManagedChoice = z.discriminatedUnion('kind', [LlamaChoice, VllmChoice]);
export type ManagedChoice = z.infer<typeof ManagedChoice>;

export const Choice = z.discriminatedUnion('kind', [ServerChoice, LlamaChoice, VllmChoice]);
export type Choice = z.infer<typeof Choice>;

export const Preferences = z.object({
  /** Whether a server that Junior started outlives it. */
  keepRunning: z.boolean().default(false),
  /** The path of `llama-server`; empty looks for it. */
  llamaServer: z.string().trim().max(1_000).default(''),
});
export type Preferences = z.infer<typeof Preferences>;

type Phase = 'program' | 'image' | 'weights' | 'converting' | 'loading' | 'compiling' | 'testing' | 'tuning';

/** `label` is a whole phrase, such as "Downloading the weights". `total` is left out while it is unknown. `share` runs to 1. */
export type Progress = { phase: Phase; label: string; share?: number; bytes?: { done: number; total?: number } };

/** A button under a failure. `token`, `program` and `choose` lead to the hub token, the program's path and the catalogue. */
export type Fix = { label: string } & (
  | { action: 'start'; choice: ManagedChoice; update?: boolean }
  | { action: 'link'; url: string }
  | { action: 'token' | 'program' | 'choose' }
);

/** `detail` is the raw text, such as the end of the log. */
export type ServingFailure = { cause: string; detail?: string; fixes: Fix[] };

export type ServingState =
  | { state: 'stopped' }
  | { state: 'starting'; progress: Progress; since: number }
  /** Another process is starting it, and shows the progress. */
  | { state: 'starting-elsewhere' }
  | { state: 'ready'; baseUrl: string }
  | { state: 'failed'; failure: ServingFailure };

export const SelfTest = z.object({
  model: z.string(),
  context: z.number().optional(),
  checks: z.array(
    z.object({
      name: z.enum(['stream', 'tools', 'schema', 'cache', 'context']),
      outcome: z.enum(['passed', 'warning', 'failed', 'unknown']),
      note: z.string(),
    }),
  ),
  /** Tokens per second. */
  reads: z.number().optional(),
  writes: z.number().optional(),
  /** The way to call that works; null when neither does. */
  calls: CallStyle.nullable(),
});
export type SelfTest = z.infer<typeof SelfTest>;

/** What a running server says of itself. A server leaves out what it does not measure. */
export type Figures = {
  memoryBytes?: number;
  /** From 0 to 1. */
  cacheUse?: number;
  tokensPerSecond?: number;
  running?: number;
  waiting?: number;
};

export type ServingStatus = {
  choice: Choice | null;
  /** The model's name, for people. */
  title: string | null;
  now: ServingState;
  /** The chosen model is stopped, and cannot start until something is downloaded. */
  needsDownload: boolean;
  /** Every model that has been chosen, with its settings, the latest first. */
  used: Choice[];
  selfTest: SelfTest | null;
  /** What the running server was started with. */
  speed?: SpeedInUse;
  tuning?: Tuning;
  preferences: Preferences;
  hasHubToken: boolean;
};

export type Fit =
  { fits: true; context: number; pool: 'gpu' | 'apple' | 'cpu'; on: string } | { fits: false; why: string };
export type Offer = { row: CatalogueRow; fit: Fit; recommended: boolean; downloaded: boolean };

export type FoundServer = {
  baseUrl: string;
  server: ServerKind;
  models: string[];
  model: string;
  context?: number;
  warning?: string;
};

/** One thing that a start would fetch. `bytes` is left out when it is unknown. */
export type Download = { what: string; from: string; bytes?: number };
/** What a start would take, for the user to agree to; or why it cannot be made. */
type Outlook = { title: string; downloads: Download[]; caution?: string } | { failure: ServingFailure };

export type StoredModel = { id: string; runner: Runner; folder: string; bytes: number; complete: boolean };

const Nothing = z.object({});
/** With `update`, the newest llama-server is installed first. */
const Start = z.object({ choice: ManagedChoice, update: z.boolean().optional() });
const Key = z.string().trim().max(10_000);

export const servingRequests = {
  'models/status': request(Nothing).returns<ServingStatus>(),
  'models/offers': request(Nothing).returns<{ hardware: Hardware; offers: Offer[] }>(),
  'models/discover': request(Nothing).returns<FoundServer[]>(),
  /** Asks a server what it serves, and changes nothing. */
  'models/probe': request(
    z.object({ baseUrl: Name, apiKey: Key.optional(), model: Name.optional() }),
  ).returns<FoundServer>(),
  /** Chooses a server that is already running. What is left out stays as it last was there; null clears it. */
  'models/connect': request(
    ServerChoice.omit({ kind: true }).extend({
      apiKey: Key.optional(),
      context: Context.nullish(),
      calls: CallStyle.nullish(),
    }),
  ).returns<FoundServer>(),
  'models/outlook': request(Start).returns<Outlook>(),
  /** Chooses a model and begins to start it. `models/status` follows the progress. */
  'models/start': request(Start).returns<void>(),
  /** Stops the server, or cancels its start. */
  'models/stop': request(Nothing).returns<void>(),
  /**
   * Forgets a model's settings, or a server's with its key; by default the chosen one's. A chosen model is stopped, and
   * its container or log removed. Gives the id for `models/undo`.
   */
  'models/forget': request(z.object({ choice: Choice.optional() })).returns<string>(),
  'models/undo': request(z.object({ id: z.string() })).returns<void>(),
  'models/test': request(Nothing).returns<SelfTest>(),
  /** Begins to tune the chosen model. It counts as a start, so `models/stop` cancels it. */
  'models/tune': request(Nothing).returns<void>(),
  /** Forgets the chosen model's tuning. Gives the id for `models/undo`. */
  'models/untune': request(Nothing).returns<string>(),
  'models/figures': request(Nothing).returns<Figures>(),
  'models/logs': request(Nothing).returns<string>(),
  'models/stored': request(Nothing).returns<StoredModel[]>(),
  'models/delete': request(z.object({ id: Name, runner: Runner })).returns<void>(),
  'models/prefer': request(Preferences).returns<void>(),
  /** An empty token deletes the stored one. Gives the id for `models/undo`. */
  'models/token': request(z.object({ token: Key })).returns<string>(),
};
