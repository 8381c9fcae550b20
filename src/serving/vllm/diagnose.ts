/** Turns what vLLM or the engine said into a cause that a person can act on. */
import { VllmChoice } from '../../protocol/serving.ts';
import { StartFailure } from '../backend.ts';
import { ENGINE_RULES, type Finding, NO_DISK, type Rule, SERVER_RULES } from './causes.ts';
import { again, CHOOSE } from './fixes.ts';

function explain(rules: Rule[], said: string, choice: VllmChoice, otherwise: Finding): StartFailure {
  const [cause, ...fixes] = rules.find(([sign]) => sign.test(said))?.[1](choice, said) ?? otherwise;
  // A number that was read from the log may be out of range.
  const valid = fixes.filter((fix) => fix.action !== 'start' || VllmChoice.safeParse(fix.choice).success);
  return new StartFailure(cause, valid, said.trimEnd().split('\n').slice(-60).join('\n'));
}

export type Exit = { code: number; outOfMemory: boolean };

/** Why a container ended. Without `exit`, it still runs, and vLLM's engine inside it has died. */
export function diagnoseExit(log: string, exit: Exit | undefined, choice: VllmChoice): StartFailure {
  // What went wrong before the server opened was survived, and so is not the cause.
  const said = log.slice(Math.max(0, log.lastIndexOf('Application startup complete')));
  if (exit?.outOfMemory) {
    return explain([], said, choice, ['The machine ran out of memory. Close other programs.', again(choice), CHOOSE]);
  }
  return explain(SERVER_RULES, said, choice, [unexplained(said, exit), again(choice)]);
}

function unexplained(log: string, exit: Exit | undefined): string {
  if (exit?.code === 137) return 'vLLM was killed, by another program or for lack of memory.';
  const errors = log.match(/\b\w+(Error|Exception): .{1,300}/g) ?? [];
  const error = errors.findLast(
    (line) => !/Engine core initialization failed|EngineCore encountered an issue/.test(line),
  );
  if (error) return `vLLM stopped with ${error}`;
  if (exit?.code === 0 || exit?.code === 143) return 'vLLM was stopped from outside Junior.';
  return `vLLM stopped${exit ? ` with exit code ${exit.code}` : ' answering'}. Its log may say why.`;
}

export function diagnoseEngine(said: string, choice: VllmChoice): StartFailure {
  return explain(ENGINE_RULES, said, choice, [
    `The container engine failed: ${said.trim().slice(0, 300)}`,
    again(choice),
  ]);
}

export function diagnosePull(said: string, image: string, choice: VllmChoice): StartFailure {
  const usual = choice.image ? again({ ...choice, image: undefined }, "Use Junior's own image") : CHOOSE;
  const rules: Rule[] = [
    NO_DISK,
    [
      /toomanyrequests/,
      () => [`The registry limits downloads. Wait, or sign in and run \`docker pull ${image}\`.`, again(choice)],
    ],
    [/no matching manifest|no image found in/, () => [`The image ${image} is not built for this processor.`, usual]],
    [
      /manifest unknown|name unknown|manifest for .* not found|access denied|unauthorized|invalid reference/i,
      () => [`The image ${image} was not found. Check its name; pull a private one yourself first.`, usual],
    ],
  ];
  return explain(rules, said, choice, [
    `The image ${image} could not be downloaded. Check the connection.`,
    again(choice),
  ]);
}
