import type { Feature } from '../engine/run.ts';

/** Most tasks never need an attempt, and do not load any of it. */
export const attemptsFeature: Feature = {
  attempt: async (run, round) => (await import('./round.ts')).makeRound(run, round),
};
