import type { Fix, ServingFailure } from '../../protocol/serving.ts';
import { countOf } from '../../protocol/sizes.ts';
import type { Server } from './process.ts';
import { programFixes, VISUAL_CPP } from './program.ts';

const another: Fix = { label: 'Choose another model', action: 'choose' };

/** A signal or an exit code. It is known only to the process that started the server. */
export type Ending = string | number | null;

/** Windows has no signals. It gives these as exit codes, and logs nothing. */
const ILLEGAL_INSTRUCTION = 0xc000001d;
const BAD_ACCESS = 0xc0000005;
const MISSING_LIBRARY: Ending[] = [0xc0000135, 0xc0000139];

/** Why llama-server ended, from the end of its log. */
export function diagnose(
  { choice, context }: Pick<Server, 'choice' | 'context'>,
  log: string,
  ending: Ending = null,
): ServingFailure {
  const failure = (cause: string, ...fixes: Fix[]): ServingFailure => ({ cause, detail: log || undefined, fixes });
  const again: Fix = { label: 'Start again', action: 'start', choice };
  const half = Math.floor(context / 2);
  const shorter: Fix[] =
    half < 4_096
      ? []
      : [
          {
            label: `Restart with a context of ${countOf(half)}`,
            action: 'start',
            choice: { ...choice, context: half },
          },
        ];

  const flag = /(?:invalid argument: |error while handling argument ")([^\s"]+)/.exec(log)?.[1];
  if (flag) {
    const plain: Fix = { label: 'Start without the extra flags', action: 'start', choice: { ...choice, flags: [] } };
    if (choice.flags.includes(flag)) return failure(`llama-server does not accept ${flag} as it was given.`, plain);
    return failure(`This llama-server is too old to know ${flag}. Install a newer one.`, ...programFixes);
  }
  if (/out of memory|failed to allocate|unable to allocate|cannot allocate memory/i.test(log)) {
    return failure('The model and its context do not fit in memory.', ...shorter, another);
  }
  const architecture = /unknown (?:model architecture|pre-tokenizer type): '([^']*)'/.exec(log)?.[1];
  if (architecture) {
    return failure(
      `This llama-server does not know “${architecture}” models. A newer one may.`,
      ...programFixes,
      another,
    );
  }
  if (/couldn't bind|address already in use/i.test(log)) return failure('Another program took the port.', again);
  if (MISSING_LIBRARY.includes(ending) || (ending === BAD_ACCESS && !log)) {
    return failure('llama-server needs a library that is missing or too old.', VISUAL_CPP, ...programFixes);
  }
  if (
    ending === 'SIGILL' ||
    ending === ILLEGAL_INSTRUCTION ||
    /error while loading shared libraries|GLIBC\w*_[\d.]+' not found|Library not loaded/.test(log)
  ) {
    return failure('This build of llama-server does not run on this machine.', ...programFixes);
  }
  if (/failed to load model|error loading model/.test(log)) {
    return failure('llama-server cannot read the model’s file. Delete it and download it again.', another);
  }
  if (ending === 'SIGKILL') return failure('llama-server was killed, perhaps for lack of memory.', again, ...shorter);
  return failure('llama-server ended unexpectedly.', again);
}
