/** Asks the person at an editor: by a request for permission, or by a form where the editor has those. */
import { randomUUID } from 'node:crypto';
import {
  type AgentContext,
  type ClientCapabilities,
  type CreateElicitationRequest,
  methods,
  type RequestPermissionResponse,
  type SessionUpdate,
  type ToolCall,
  type ToolCallContent,
} from '@agentclientprotocol/sdk';
import { numbered } from '../../agent/prompts.ts';
import type { App } from '../../app/app.ts';
import { type Approval, type Decision, decisionFromText, EARLY_WARNING } from '../../protocol/approvals.ts';
import { FormAnswer, type ServerQuestion } from '../../protocol/forms.ts';
import { unlessStopped } from '../../protocol/problem.ts';
import { fieldsOf } from '../../protocol/tools.ts';
import { visible } from '../../protocol/visible.ts';
import { netChanges } from '../../workspace/journal.ts';
import { questionOf } from '../options.ts';
import type { Option, Person } from '../person.ts';
import { accessText, approvalText } from '../report.ts';
import { diffsOf, fenced, verbatim } from './calls.ts';
import type { Updates } from './updates.ts';

/** `id` is the chat's, and `cwd` its folder as the editor spells it. */
export type Editor = { id: string; cwd: string; client: AgentContext; capabilities: ClientCapabilities };

/** Each gives up, with no answer, once `signal` fires. */
export type Asking = {
  person(signal: AbortSignal): Person;
  /** With no decision the question stays, and the user's next message answers it. */
  decide(approval: Approval, signal: AbortSignal, isHeld?: boolean): Promise<Decision | undefined>;
  fill(question: ServerQuestion, signal: AbortSignal): Promise<FormAnswer>;
};

const KINDS = { always: 'allow_always', refusal: 'reject_once' } as const;
/** An answer to a request for permission carries no words. */
const IN_WORDS: Option<'words'> = { label: 'Ask for changes', key: 'changes', value: 'words', is: 'refusal' };

export function openAsking(
  { engine, store }: App,
  editor: Editor,
  updates: Updates,
  send: (update: SessionUpdate) => void,
): Asking {
  const { id: sessionId, cwd, client, capabilities } = editor;

  async function permission<Value>(
    toolCall: ToolCall,
    offered: Option<Value>[],
    signal: AbortSignal,
  ): Promise<Option<Value> | undefined> {
    const options = offered.map(({ key, label, is }, at) => ({
      optionId: key ?? String(at + 1),
      name: visible(label),
      kind: is ? KINDS[is] : ('allow_once' as const),
    }));
    const asked: Promise<RequestPermissionResponse> = client.request(
      methods.client.session.requestPermission,
      { sessionId, toolCall, options },
      { cancellationSignal: signal },
    );
    const answer = await unlessStopped(asked, signal).catch((error: unknown) => {
      if (signal.aborted) return undefined;
      throw error;
    });
    const outcome = answer?.outcome;
    return offered[
      options.findIndex(({ optionId }) => outcome?.outcome === 'selected' && outcome.optionId === optionId)
    ];
  }

  /** An editor asks only about calls, so a question that is about none is shown as one. */
  async function choose<Value>(
    title: string,
    content: ToolCallContent[],
    options: Option<Value>[],
    signal: AbortSignal,
  ): Promise<Value | undefined> {
    const toolCall: ToolCall = {
      toolCallId: randomUUID(),
      title: visible(title),
      kind: 'other',
      status: 'pending',
      content,
    };
    send({ sessionUpdate: 'tool_call', ...toolCall });
    const chosen = await permission(toolCall, options, signal);
    const status = chosen && chosen.is !== 'refusal' ? 'completed' : 'failed';
    send({ sessionUpdate: 'tool_call_update', toolCallId: toolCall.toolCallId, status });
    return chosen?.value;
  }

  async function elicit(form: object, signal: AbortSignal): Promise<FormAnswer> {
    const request = { sessionId, ...form } as CreateElicitationRequest;
    const answer = await unlessStopped(
      client.request(methods.client.elicitation.create, request, { cancellationSignal: signal }),
      signal,
    ).catch(() => undefined);
    return (
      FormAnswer.safeParse({ ...answer, content: fieldsOf(answer).content ?? undefined }).data ?? { action: 'cancel' }
    );
  }

  /** Never as a permission: an editor that is set to allow everything would answer it. */
  async function answerTo(
    approval: Extract<Approval, { kind: 'question' }>,
    signal: AbortSignal,
  ): Promise<Decision | undefined> {
    const message = `${approval.question}\n\n${numbered(approval.options)}`.trim();
    updates.say(message);
    if (!capabilities.elicitation?.form) return undefined;
    const requestedSchema = {
      type: 'object',
      properties: { answer: { type: 'string', title: 'Your answer' } },
      required: ['answer'],
    };
    const { action, content } = await elicit({ mode: 'form', message, requestedSchema }, signal);
    const answer = String(content?.answer ?? '').trim();
    if (action === 'accept' && answer) return decisionFromText(answer, approval);
    return action === 'decline' ? { verdict: 'reject' } : undefined;
  }

  async function decide(approval: Approval, signal: AbortSignal, isHeld?: boolean): Promise<Decision | undefined> {
    if (approval.kind === 'question') return answerTo(approval, signal);
    const { setup, task } = engine.chats.get(sessionId).state;
    const { title, options } = questionOf(approval, setup.tools);
    if (approval.kind === 'call') {
      const { call, intent, why } = approval;
      const shown = updates.announce(call, intent, 'pending');
      const isDiff = intent.kind === 'change' && shown.content?.every(({ type }) => type === 'diff');
      const words = isDiff ? [intent.warning, why].filter(Boolean).join('\n') : approvalText(approval, store.blobs, []);
      const content = [...(isDiff ? (shown.content ?? []) : []), ...(words ? [verbatim(words)] : [])];
      return (await permission({ ...shown, content }, options, signal))?.value;
    }
    const changes = approval.kind === 'step' ? netChanges(store.blobs, task?.steps[task.step]?.changes ?? []) : [];
    const text =
      approval.kind === 'access' && isHeld
        ? `${accessText(approval)} It is waiting.`
        : approvalText(approval, store.blobs, []);
    const warning = approval.kind === 'access' && approval.early ? `\n${EARLY_WARNING}` : '';
    const content = [...diffsOf({ cwd, blobs: store.blobs }, changes), verbatim(text + warning)];
    // An editor's key for "no" takes the first refusal, which for a step must not be the one that undoes it.
    const all =
      approval.kind === 'step'
        ? (options as Option<Decision | 'words'>[]).toSpliced(1, 0, IN_WORDS)
        : approval.kind === 'plan'
          ? [...options, IN_WORDS]
          : options;
    const chosen = await choose<Decision | 'words'>(title, content, all, signal);
    if (chosen !== 'words') return chosen;
    updates.say('Say what should change.');
    return undefined;
  }

  return {
    decide,
    person: (signal) => ({
      tell: (text) => updates.say(text.includes('\n') ? fenced(text) : text),
      choose: ({ title, detail, options }) => choose(title, detail ? [verbatim(detail)] : [], options, signal),
    }),
    async fill(question, signal) {
      const message = `The MCP server ${question.server} asks: ${question.message}`;
      if ('schema' in question) {
        if (capabilities.elicitation?.form)
          return elicit({ mode: 'form', message, requestedSchema: question.schema }, signal);
        updates.say(`${message}\n\nThis editor cannot show its form, so it got no answer.`);
        return { action: 'cancel' };
      }
      if (capabilities.elicitation?.url)
        return elicit({ mode: 'url', message, url: question.url, elicitationId: randomUUID() }, signal);
      const options: Option<FormAnswer['action']>[] = [
        { label: 'I have opened that page', value: 'accept' },
        { label: 'Decline', value: 'decline', is: 'refusal' },
      ];
      return { action: (await choose(message, [verbatim(question.url)], options, signal)) ?? 'cancel' };
    },
  };
}
