/** Set one as `process.exitCode`. A thrown `Problem` gives `failed`, and commander's `error()` gives `usage`. */
export const EXIT = { done: 0, failed: 1, usage: 2, needsPerson: 3 } as const;
