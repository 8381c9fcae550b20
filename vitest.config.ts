import { defineConfig } from 'vitest/config';

/** Generous, because tests start real processes. Speed is measured by `npm run bench`, never by a test. */
const patience = { testTimeout: 120_000, hookTimeout: 120_000, expect: { poll: { timeout: 30_000 } } };

/** Keeps discovery away from whatever else listens on this machine. A test that needs a server names its own. */
const env = { JUNIOR_DISCOVER_PORTS: '', JUNIOR_LLAMA_RELEASES: 'off', DOCKER_HOST: 'unix:///nonexistent/docker.sock' };

export default defineConfig({
  test: {
    projects: [
      { test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/{window,real}/**'], env, ...patience } },
      { test: { name: 'window', include: ['test/window/**/*.test.ts'], env, ...patience } },
      {
        test: {
          name: 'real',
          include: ['test/real/**/*.test.ts'],
          env,
          fileParallelism: false,
          testTimeout: 3_600_000,
          hookTimeout: 3_600_000,
        },
      },
    ],
  },
});
