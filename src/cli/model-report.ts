/** What is known of a model, as lines for a person. */

import type { Fix, Offer, SelfTest, ServingFailure, ServingStatus } from '../protocol/serving.ts';
import { checkTitles, type Fact, fitText, verdictOf } from '../protocol/serving-words.ts';
import { sizeOf } from '../protocol/sizes.ts';
import {
  rateOf,
  speedText,
  type Tuning,
  trialText,
  tuningVerdict,
  Workload,
  workloadTitles,
} from '../protocol/speed.ts';
import { quote } from '../system/processes/program.ts';

const MARKS = { passed: '✓', warning: '!', failed: '✗', unknown: '?' };

export function selfTestText(test: SelfTest): string {
  const lines = test.checks.map(
    ({ name, outcome, note }) => `${MARKS[outcome]} ${checkTitles[name].padEnd(13)} ${note}`,
  );
  return [...lines, verdictOf(test)].join('\n');
}

export function factsText(facts: Fact[]): string {
  return facts.map(({ name, value }) => `${name.padEnd(15)} ${value}`).join('\n');
}

export function stateText({ choice, title, now, needsDownload, speed }: ServingStatus): string {
  if (now.state === 'starting-elsewhere') return 'Another Junior window or terminal is starting a model.';
  if (!choice) return 'No model is chosen. "junior model list" shows the catalogue.';
  if (choice.kind === 'server')
    return `${title}, on your own server at ${choice.baseUrl}${now.state === 'failed' ? `\n${now.failure.cause}` : ''}`;
  if (needsDownload)
    return `${title}, with ${choice.kind}: stopped, and not downloaded. "junior model start" fetches it.`;
  const where = now.state === 'ready' ? ` at ${now.baseUrl}` : '';
  const state = `${title}, with ${choice.kind}: ${now.state}${where}`;
  return [state, speed && speedText(speed), speed?.note].filter(Boolean).join('\n');
}

const BAR_CHARS = 30;

/** Each pair of bars is drawn against its own "before", because reading is many times faster than writing. */
export function tuningText(tuning: Tuning): string {
  const { before, after, trials } = tuning;
  const longest = Math.max(1, ...Workload.options.map((name) => after[name] / before[name]));
  const bar = (mark: string, ratio: number): string => mark.repeat(Math.round((ratio / longest) * BAR_CHARS));
  const chart = Workload.options.flatMap((name) => [
    `${workloadTitles[name].padEnd(15)} before ${bar('░', 1)} ${rateOf(before[name])}`,
    `${''.padEnd(15)} after  ${bar('█', after[name] / before[name])} ${rateOf(after[name])}`,
  ]);
  return [
    'Tokens per second',
    ...chart,
    '',
    tuningVerdict(tuning),
    ...trials.map((each) => `  ${trialText(each)}`),
  ].join('\n');
}

export function offerText({ row, fit, recommended, downloaded }: Offer): string {
  const size = downloaded ? 'downloaded' : sizeOf(row.downloadGb * 1e9);
  const head = `${recommended ? '*' : ' '} ${row.name.padEnd(18)} ${row.runner.padEnd(9)} ${size.padStart(10)}`;
  return `${head}  ${fitText(fit)}${row.starter ? ` ${row.note}` : ''}`;
}

export function failureText({ cause, detail, fixes }: ServingFailure): string {
  const tail = detail?.split('\n').slice(-12).join('\n');
  return [tail && `${tail}\n`, cause, ...fixes.map((fix) => `  ${fix.label}: ${howTo(fix)}`)]
    .filter(Boolean)
    .join('\n');
}

function howTo(fix: Fix): string {
  switch (fix.action) {
    case 'link':
      return fix.url;
    case 'token':
      return 'set HF_TOKEN';
    case 'program':
      return 'junior model start --llama-server PATH';
    case 'choose':
      return 'junior model list';
    case 'start': {
      const { kind, model, flags, ...values } = fix.choice;
      const flagOf = (field: string): string => `--${field.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
      const given = Object.entries(values).flatMap(([field, value]) => (value ? [flagOf(field), String(value)] : []));
      const words = [
        model,
        '--runner',
        kind,
        ...given,
        '--defaults',
        ...(fix.update ? ['--update'] : []),
        ...(flags.length > 0 ? ['--', ...flags] : []),
      ];
      return `junior model start ${words.map(quoted).join(' ')}`;
    }
  }
}

function quoted(word: string): string {
  if (/^[\w@+=:,./-]+$/.test(word)) return word;
  return process.platform === 'win32' ? `"${word.replaceAll('"', '\\"')}"` : quote(word);
}
