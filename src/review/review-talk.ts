/** The reviewer's own short conversation: it may read, and it must end in a report. */
import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { message, tokensOf } from '../agent/messages.ts';
import { judge } from '../agent/policy/judge.ts';
import { callKey } from '../agent/progress.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { renderConversation } from '../agent/render.ts';
import { listTools } from '../agent/reply/constrained.ts';
import { readReply } from '../agent/reply/read.ts';
import { consult } from '../engine/ask.ts';
import { opinionsOn, rulesFor } from '../engine/permission.ts';
import type { Run } from '../engine/run.ts';
import type { Project } from '../engine/workbench.ts';
import type { Finding } from '../protocol/checks.ts';
import type { ModelSetup, Reply } from '../protocol/model.ts';
import type { Call, JsonObject, ToolSpec } from '../protocol/tools.ts';
import { readFindings } from './findings.ts';

const READING_TOOLS = ['read_file', 'search', 'list_files'];
const MOST_TURNS = 8;
/** Shares of the model's window: for one reply, for one turn's reads, and the fill at which reading stops. */
const REPLY_SHARE = 0.2;
const READ_SHARE = 0.08;
const FULL_SHARE = 0.55;

function reportSchema(path: JsonObject): JsonObject {
  const closed = (properties: JsonObject): JsonObject => ({
    type: 'object',
    properties,
    required: Object.keys(properties),
    additionalProperties: false,
  });
  const items = closed({ path, line: { type: 'integer' }, text: { type: 'string' } });
  return closed({ findings: { type: 'array', items, maxItems: 8 } });
}

const REPORT: ToolSpec = {
  name: 'report',
  description: 'End the review with the problems that you found.',
  parameters: reportSchema({ type: 'string' }),
  readOnly: true,
};

/** Undefined where no report could be had. */
export async function converse(
  run: Run,
  project: Project,
  model: ModelSetup,
  brief: string,
  changed: string[],
): Promise<Finding[] | undefined> {
  const { setup, limits } = run.chat.state;
  const tools = [...run.hub.tools().filter(({ name, server }) => !server && READING_TOOLS.includes(name)), REPORT];
  const constrained = fillPrompt(run.services.settings().prompts, 'constrained', { tools: listTools(tools) });
  const prompts = { ...setup?.prompts, constrained };
  const maxTokens = Math.floor(Math.min(limits.outputTokens, model.context * REPLY_SHARE));
  const messages = [message({ role: 'user', text: brief })];
  const isFile = (path: string): boolean =>
    changed.includes(path) ||
    (path !== '' && !isAbsolute(path) && !path.includes('..') && existsSync(join(project.workspace.root, path)));

  async function ask(schema?: JsonObject): Promise<Reply> {
    run.show({ doing: 'checking', label: 'independent review' });
    const system = fillPrompt(prompts, 'review-system');
    const raw = await consult(
      run,
      'review',
      renderConversation({ model, system, prompts, tools, messages, maxTokens, schema }),
    );
    const options = { tools, calls: model.calls, maxTokens, turn: messages.length };
    // Under a schema, or from a model that writes its report as plain JSON, the reply is the call's arguments.
    const isBare = raw.calls.length === 0 && /^\s*\{\s*"findings"/.test(raw.content);
    if (!isBare) return readReply(raw, options);
    return readReply(
      { ...raw, content: '', calls: [{ name: REPORT.name, arguments: raw.content }] },
      { ...options, calls: 'native' },
    );
  }
  const reportIn = ({ calls }: Reply): Finding[] | undefined =>
    readFindings(calls.find(({ name, problem }) => name === REPORT.name && !problem)?.args, isFile);

  const made = new Set<string>();
  for (let turn = 0; turn < MOST_TURNS && tokensOf(messages) < model.context * FULL_SHARE; turn++) {
    const reply = await ask();
    const findings = reportIn(reply);
    if (findings) return findings;
    const calls = reply.calls.filter((call) => call.name !== REPORT.name && !made.has(callKey(call)));
    const reasoning = model.replayReasoning && calls.length > 0 ? reply.reasoning : '';
    const text = reply.fault ? '' : reply.text;
    messages.push(message({ role: 'assistant', text: text || (calls.length > 0 ? '' : '…'), reasoning, calls }));
    if (calls.length === 0) break;
    for (const call of calls) {
      made.add(callKey(call));
      const chars = Math.floor((model.context * READ_SHARE * 3) / calls.length);
      messages.push(
        message({
          role: 'tool',
          call,
          text: (await read(run, project, call, chars)) ?? fillPrompt(prompts, 'review-refused'),
        }),
      );
    }
  }
  // A small model rarely reports unprompted. Under this schema it can do nothing else, and can name only changed files.
  messages.push(message({ role: 'user', text: fillPrompt(prompts, 'review-now') }));
  return reportIn(await ask(reportSchema({ enum: changed })));
}

/** Undefined for anything that would write, or that the agent would have to ask about. */
async function read(run: Run, { grant }: Project, call: Call, outputChars: number): Promise<string | undefined> {
  if (!READING_TOOLS.includes(call.name)) return undefined;
  const { hub, signal, chat } = run;
  const problem = call.problem ?? hub.check(call);
  if (problem) return problem;
  const context = {
    seen: {},
    changed: [],
    outputChars,
    seconds: chat.state.limits.toolSeconds,
    hosts: [],
    unsandboxed: false,
    confirmed: false,
  };
  const prepared = await hub.prepare(call, context, signal);
  if ('result' in prepared) return prepared.result.text;
  const { intent } = prepared;
  const rules = rulesFor(run);
  if (judge(call, intent, { grant, approvals: 'plan', planned: true, rules }).verdict !== 'allow') return undefined;
  const opinion = chat.state.task ? await opinionsOn(run, 'beforeCall', call, intent) : {};
  return opinion.deny || opinion.ask ? undefined : (await hub.call(call, intent, context, { signal })).text;
}
