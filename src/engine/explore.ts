/** A question that a child answers in a window of its own, so that only the answer enters the chat. */
import { z } from 'zod';
import { grown, windowOf } from '../agent/context.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { closedObject } from '../agent/reply/constrained.ts';
import { sourceText } from '../code/sources.ts';
import { headOf } from '../protocol/bytes.ts';
import { unlessFailed } from '../protocol/problem.ts';
import { CUT_MARK, type ToolResult } from '../protocol/tools.ts';
import { defineTool } from '../tools/server.ts';
import { resolveInside } from '../workspace/paths.ts';
import { linesOf } from '../workspace/text.ts';
import type { Run } from './run.ts';

/** These grow with the window. */
const MOST_CALLS = 10;
const ANSWER_BYTES = 2_500;
const CITATION = /(?<![\w/:.-])((?:[\w@.-]+\/)*[\w@-][\w@.-]*\.[a-z]\w*):(\d+)(?!\d|\.\d)/gi;

const reportTool = defineTool({
  name: 'report',
  description: 'Give your answer.',
  readOnly: true,
  traits: { intent: 'report', verbs: ['Answer', 'Answered'], subject: [] },
  args: z.object({ answer: z.string().trim().min(1) }),
  prepare: (report) => ({ intent: { kind: 'read', paths: [] }, apply: () => ({ text: 'Reported.', report }) }),
});

export async function explore(run: Run, question: string, room: number): Promise<ToolResult> {
  const state = run.chat.working;
  const window = windowOf(state);
  const ended = await run
    .runChild({
      label: 'Explorer',
      system: 'explore-system',
      request: question,
      effort: state.task.request.effort,
      mayUse: ({ traits }) => traits?.intent === 'read' && !(traits.needs === 'repository' && state.task.noGit),
      reportTool,
      report: {
        calls: grown(MOST_CALLS, window),
        prompt: fillPrompt(state.setup.prompts, 'explore-now'),
        schema: closedObject({ answer: { type: 'string' } }),
      },
    })
    .catch((error: unknown) => {
      if (!run.signal.aborted) throw error;
    });
  if (!ended) return { text: 'The user stopped this call before it finished.', failed: true };
  const { report, failure = '', child } = ended;
  if (!report) return { text: `The explorer gave no answer. ${failure}`.trim(), failed: true, child };

  const answer = String(report.answer);
  const head = headOf(answer, Math.min(room, grown(ANSWER_BYTES, window)));
  const rest = head !== answer && `${CUT_MARK} the rest is in ${run.place?.shell.keep(answer)}]`;
  const unfounded = run.place ? unfoundedIn(run.place.workspace.root, head) : [];
  const doubt = unfounded.length > 0 && `[No such line in the project: ${unfounded.join(', ')}]`;
  return { text: [head, rest, doubt].filter(Boolean).join('\n'), child };
}

/** A bare name may stand for a file in any folder, so it is doubted only where that file is too short. */
function unfoundedIn(root: string, answer: string): string[] {
  const unfounded = [...answer.matchAll(CITATION)].filter(([, path = '', line]) => {
    const relative = unlessFailed(() => resolveInside(root, path).relative);
    const text = relative && sourceText(root, relative);
    return text === undefined ? path.includes('/') : Number(line) > linesOf(text).length;
  });
  return [...new Set(unfounded.map(([citation]) => citation))];
}
