/** llama-server's speed settings, for one model on one machine. */
import type { Hardware, LlamaChoice } from '../../protocol/serving.ts';
import type { Picks } from '../../protocol/speed.ts';
import { type Demand, fitOf } from '../fit.ts';
import type { Setting } from '../speed.ts';

/** `hasHead` says that the file holds layers which guess the next few tokens. */
export type Model = { demand: Demand; hasHead: boolean };

/** What drafting with the head takes beside the weights. */
const HEAD_GB = 0.6;
/** With less, several requests would seldom fit at once, and a head would cost more context than it is worth. */
const ROOMY_CONTEXT = 16_384;
/** What is tried when the estimate says that nothing fits: llama.cpp can still page weights from disk. */
const LAST_RESORT = 8_192;

const withHead = (demand: Demand): Demand => ({ ...demand, weightsGb: demand.weightsGb + HEAD_GB });

/** What reading an image takes beside the projector's weights. */
const SIGHT_GB = 0.5;

/** The demand with a projector, if that leaves the model where it was, and with a roomy context. */
export function withProjector(demand: Demand, gb: number, hardware: Hardware, context?: number): Demand | undefined {
  const seeing = { ...demand, weightsGb: demand.weightsGb + gb + SIGHT_GB };
  const [plain, fit] = [fitOf(demand, hardware), fitOf(seeing, hardware)];
  if (!plain.fits || !fit.fits || fit.on !== plain.on) return undefined;
  return fit.context >= Math.min(context ?? ROOMY_CONTEXT, plain.context) ? seeing : undefined;
}

export function contextFor(demand: Demand, hardware: Hardware, picks: Picks): number {
  const fit = fitOf(picks.drafting === 'head' ? withHead(demand) : demand, hardware, picks.cache === 'q8');
  return fit.fits ? fit.context : Math.min(LAST_RESORT, demand.maxContext);
}

/** Copies what followed the last `match` tokens where they stood before, `draft` tokens at a time. */
function ngrams(match: number, draft: number): string[] {
  const sizes = ['--spec-ngram-simple-size-n', String(match), '--spec-ngram-simple-size-m', String(draft)];
  return ['--spec-type', 'ngram-simple', ...sizes];
}

/** A setting that the user's own flags touch is theirs. */
export function settingsFor({ demand, hasHead }: Model, hardware: Hardware, choice: LlamaChoice): Setting[] {
  const [fit, plain, headed] = [
    fitOf(demand, hardware),
    fitOf(demand, hardware, false),
    fitOf(withHead(demand), hardware),
  ];
  const pool = fit.fits ? fit.pool : 'cpu';
  const plainContext = plain.fits && plain.pool === pool ? plain.context : 0;
  const context = choice.context ?? (fit.fits ? fit.context : LAST_RESORT);
  const needsQ8 = fit.fits && context > plainContext && fit.context > plainContext;
  const headFits = hasHead && headed.fits && headed.pool === pool && headed.context >= ROOMY_CONTEXT;
  const all: [theirs: RegExp, Setting][] = [
    [
      /^(--spec-|--model-draft|-md$|-hfd$)/,
      {
        name: 'drafting',
        usual: headFits ? 'head' : 'ngrams',
        options: {
          ...(headFits && {
            head: {
              label: 'drafting with the model’s own head',
              flags: ['--spec-type', 'draft-mtp', '--spec-draft-n-max', '2'],
            },
          }),
          ngrams: { label: 'drafting from earlier text', flags: ngrams(8, 24) },
          long: { label: 'long drafts from earlier text', flags: ngrams(12, 48) },
          short: { label: 'short drafts from earlier text', flags: ngrams(4, 8) },
          off: { label: 'no drafting', flags: [] },
        },
      },
    ],
    [
      /^(-np|--parallel|-(no-)?kvu|--(no-)?kv-unified)$/,
      {
        name: 'slots',
        usual: context >= ROOMY_CONTEXT ? 'four' : 'off',
        options: {
          four: { label: 'four slots on one cache', flags: ['--parallel', '4', '--kv-unified'] },
          off: { label: 'one slot', flags: ['--parallel', '1'] },
        },
      },
    ],
    [
      /^(-ct[kv]|--cache-type-[kv]|-fa|--flash-attn)$/,
      {
        name: 'cache',
        usual: needsQ8 ? 'q8' : 'off',
        fixed: true,
        options: {
          q8: { label: 'an 8-bit cache', flags: ['--cache-type-k', 'q8_0', '--cache-type-v', 'q8_0'] },
          off: { label: 'a 16-bit cache', flags: [] },
        },
      },
    ],
    [
      /^(-fitt?|--fit(-target)?)$/,
      {
        name: 'margin',
        usual: pool === 'gpu' ? 'narrow' : 'off',
        fixed: true,
        options: {
          // Beside the 1 GiB that it keeps free by default, the context that Junior chose would push layers off a small card.
          narrow: { label: 'all but 512 MiB of the card', flags: ['--fit-target', '512'] },
          off: { label: 'all but 1 GiB of the card', flags: [] },
        },
      },
    ],
  ];
  return all.flatMap(([theirs, setting]) =>
    choice.flags.some((flag) => theirs.test(flag.replaceAll('_', '-'))) ? [] : setting,
  );
}
