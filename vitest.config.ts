import { defineConfig } from 'vitest/config';

/** Generous, because tests start real processes. Speed is measured by `npm run bench`, never by a test. */
const patience = { testTimeout: 120_000, hookTimeout: 120_000, expect: { poll: { timeout: 30_000 } } };

export default defineConfig({
  test: {
    projects: [
      { test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/{window,real}/**'], ...patience } },
      { test: { name: 'window', include: ['test/window/**/*.test.ts'], ...patience } },
      {
        test: {
          name: 'real',
          include: ['test/real/**/*.test.ts'],
          fileParallelism: false,
          testTimeout: 3_600_000,
          hookTimeout: 3_600_000,
        },
      },
    ],
  },
});
