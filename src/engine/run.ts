/** What a move works with, and how the features above the engine take part in a task. */
import type { PromptName } from '../agent/prompts.ts';
import type { AccessQuestion, Approval } from '../protocol/approvals.ts';
import type { EventBody, EventOf, ReportDue } from '../protocol/events.ts';
import type { FileChange, Grant } from '../protocol/files.ts';
import type { Guidance } from '../protocol/hooks.ts';
import type { Effort, Endpoint, WireRequest } from '../protocol/model.ts';
import type { ReviewOutcome } from '../protocol/review.ts';
import type { Call, Intent, JsonObject, ToolResult, ToolSpec } from '../protocol/tools.ts';
import type { Hub } from '../tools/hub/hub.ts';
import type { Tool } from '../tools/server.ts';
import type { Place } from '../workspace/place.ts';
import type { Doing } from './activity.ts';
import type { Chat, Chats } from './chats.ts';
import type { Services } from './services.ts';

/** With `sandbox` access, the workspace is the private copy of `grant.folder`. */
export type GrantedPlace = Place & { grant: Grant };

/** What stays open until a chat's task ends. The place lasts longer while a background job runs in it. */
export type Resources = {
  place?: GrantedPlace;
  hub: Hub;
  observers: Observer[];
  /** Set while a command runs: whether its connection to a blocked host may go through. */
  connections: { ask?(host: string): Promise<boolean> };
  /** True once for each key, so that a notice is not repeated. */
  isFirstTime(key: string): boolean;
  close(): Promise<void>;
};

/** One stretch of work on a chat whose lease is held: from one act of the user to the next. */
export type Run = Resources & {
  services: Services;
  features: Feature[];
  chats: Chats;
  chat: Chat;
  /** The chat whose journal covers `place`: this one, or the owner of a child that works there. */
  journal: Chat;
  /** Aborts on Stop and on quit. */
  signal: AbortSignal;
  /** The chat's last request, once this run has sent one. */
  sent?: WireRequest;
  /** The choice of model and the limits, as they were when this chat's model was last looked up. */
  chosen?: string;
  /** Git's state, asked for while the model's server was being reached. */
  gitState?: Promise<string>;
  /** True ends a reply of which no more is needed. */
  isEnough?(text: string): boolean;
  /** The model's server, started if need be. */
  endpoint(): Promise<Endpoint>;
  show(doing: Doing | (() => Doing) | null): void;
  hold(question: AccessQuestion, until: AbortSignal): ReturnType<Chats['questions']['ask']>;
  runChild(child: Child): Promise<{ child?: string; report?: JsonObject; failure?: string }>;
};

/** A chat that works for another, in its place, and ends in a report. Nobody is asked about its calls. */
export type Child = {
  label: string;
  system: PromptName;
  request: string;
  effort: Effort;
  /** Which of Junior's tools it is given, beside `reportTool`. */
  mayUse(tool: Pick<ToolSpec, 'traits'>): boolean;
  reportTool: Tool;
  report: ReportDue;
};

/** What an observer may put on record. None of these moves a task. */
export type Fact = Extract<
  EventBody,
  {
    type:
      | 'check.ran'
      | 'goal.set'
      | 'goal.ran'
      | 'model.consulted'
      | 'hook.ran'
      | 'guide.loaded'
      | 'notice.raised'
      | 'files.changed'
      | 'write.refused'
      | 'access.decided';
  }
>;

type FactLog = Pick<Chat, 'id' | 'head' | 'state' | 'working'> & { append: (...facts: Fact[]) => unknown };

/** A run as far as recording facts goes. */
export type Recording = Omit<Run, 'chats' | 'chat' | 'journal'> & { chat: FactLog; journal: FactLog };

/** A run as an observer has it. */
export type Observed = Recording & { place: GrantedPlace };

/**
 * With any verdict but `go-on`, the observers after it are not asked. The moment comes again after a question or a
 * pause. At `starting`, the answer is in `task.decided`.
 */
export type Verdict =
  /** The model reads `text`, beside the user's words or after its own. `failing` shows a step as such. */
  | { do: 'go-on'; text?: string; failing?: boolean }
  | { do: 'send-back'; why: 'checks' | 'hook'; text: string }
  /** The step starts again, in attempts that must reach the `goal` if that is due. */
  | { do: 'retry'; goal: boolean }
  | { do: 'ask'; approval: Approval }
  | { do: 'pause'; message: string }
  /** The user's words do not reach the model. */
  | { do: 'refuse' };

/** An opinion on a call. Deny beats ask, and ask beats allow; allow never lifts what only a person may approve. */
export type Opinion = {
  deny?: string;
  ask?: string;
  allow?: boolean;
  /** Arguments to use instead. The call is prepared and judged again with them. */
  args?: JsonObject;
  /** Why the task pauses once the call is settled. */
  pause?: string;
};

export type MadeCall = { call: Call; intent: Intent; changes: FileChange[] };

/** Something that was looked up for the brief. `seen` has the hash of a file that it shows. */
export type Evidence = { label: string; text: string; seen?: Record<string, string> };

/** Made once for a task. At each moment, no answer means that the task goes on. */
export type Observer = {
  /** Work begins, or goes on after the user has acted. */
  starting?(run: Observed): Promise<Verdict | undefined>;
  briefing?(run: Observed): Promise<Verdict | undefined>;
  /** The request has been accepted, and is about to be worded for the model. */
  gathering?(run: Observed): Promise<Evidence[]>;
  /** Whether it must see each read of a file, so that none may be shown to the model unasked. */
  watchesReads?(run: Observed): Promise<boolean>;
  /** A message typed during the task is about to reach the model. */
  hearing?(run: Observed, text: string): Promise<Verdict | undefined>;
  beforeCall?(run: Observed, call: Call, intent: Intent): Promise<Opinion | undefined>;
  /** The user is about to be asked. `ask` and `args` do not count. */
  asking?(run: Observed, call: Call, intent: Intent): Promise<Opinion | undefined>;
  /** The call ran, and its changes are in the journal. Gives the result for the model. */
  afterCall?(run: Observed, made: MadeCall, result: ToolResult): Promise<{ result: ToolResult; pause?: string }>;
  /** Stop came before this observer's `afterCall` had ended. Gives what the model may still be told. */
  stoppedAfterCall?(run: Observed, made: MadeCall, result: ToolResult): ToolResult;
  /** The model ended a step, or a task with no plan. */
  stepEnding?(run: Observed): Promise<Verdict | undefined>;
  taskEnding?(run: Observed): Promise<Verdict | undefined>;
  /** A planned task is about to give its answer. */
  reviewing?(run: Observed): Promise<ReviewOutcome | undefined>;
  compacting?(run: Observed): Promise<Verdict | undefined>;
  close?(): Promise<void>;
};

type UserFolders = { home: string; userHome: string };

export type Feature = {
  observer?(): Observer;
  /** Makes a round of attempts, and records how it ended. */
  attempt?(run: Run & { place: GrantedPlace }, round: EventOf<'attempts.started'>): Promise<void>;
  /** The user is typing a request for this place. */
  warm?(services: Services, place: GrantedPlace, signal: AbortSignal): Promise<void>;
  /** Its part of a new chat's system prompt. */
  guidance?(
    chat: UserFolders & { root: string | null; granted?: string; context: number; prompts: Record<string, string> },
  ): Promise<Guidance>;
  /** Folders outside the grant that tools and commands may read. */
  readable?(folders: UserFolders): string[];
};
