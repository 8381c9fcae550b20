/** An eval's figures in words, the same in the terminal and the window. */
import type { Comparison, Figures, Round, RunSummary } from './evals.ts';

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export function intervalText({ interval }: Figures): string {
  return `${Math.round(interval.low * 100)}–${percent(interval.high)}`;
}

export function rateText(figures: Figures): string {
  return figures.rate === null ? '–' : `${percent(figures.rate)} (${intervalText(figures)})`;
}

export function costsOf({ steps, tokens, ms }: Figures): { steps: string; tokens: string; time: string } {
  return {
    steps: steps?.toFixed(1) ?? '–',
    tokens: tokens === null ? '–' : Math.round(tokens).toLocaleString('en-US'),
    time: ms === null ? '–' : `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`,
  };
}

export function setupText({ model, planning, prompts }: RunSummary): string {
  if (!model) return 'no model';
  const reworded = Object.keys(prompts).length > 0 ? [`reworded: ${Object.keys(prompts).join(', ')}`] : [];
  return [model.name, `${model.calls} calls`, `planning ${planning ? 'on' : 'off'}`, ...reworded].join(' · ');
}

export const pText = (p: number): string => (p < 0.001 ? 'p < 0.001' : `p = ${p.toFixed(p < 0.1 ? 3 : 2)}`);

export function conclusionOf({ overall: { difference, p, significant }, cases }: Comparison): string {
  if (cases.length === 0) return 'These runs have no case in common, so they cannot be compared.';
  const points = Math.abs(Math.round(difference * 100));
  const gap = `The second run is ${points} points ${difference > 0 ? 'higher' : 'lower'}`;
  if (significant) return `${gap}, which is more than noise (${pText(p)}).`;
  return difference === 0 ? 'The two runs pass equally often.' : `${gap}, which could be noise (${pText(p)}).`;
}

/** Why a round did not pass. */
export function faultsOf({ error, marks }: Round): string[] {
  if (error) return [error];
  return marks.filter(({ met }) => !met).map(({ what, detail }) => `not met: ${what}${detail ? `\n${detail}` : ''}`);
}
