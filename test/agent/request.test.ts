import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { owesCommit } from '../../src/agent/commits.ts';
import { isQuestion, namesFile } from '../../src/agent/request.ts';
import type { Task } from '../../src/agent/state.ts';

const asking = (text: string) =>
  ({ request: { text }, corrections: [], steps: [], step: 0, changes: [{}], commits: [] }) as unknown as Task;

test('a file is noticed among any words', async () => {
  const name = fc.stringMatching(/^(src\/)?[a-z][a-z\d_-]{1,12}\.(py|tsx|md|json)$/);
  const words = fc.stringMatching(/^[a-zа-я ,]{0,30}$/);
  await fc.assert(
    fc.property(words, name, words, (before, file, after) => {
      expect([namesFile(asking(`${before} ${file} ${after}`)), namesFile(asking(before + after))]).toEqual([
        true,
        false,
      ]);
    }),
    { seed: 1 },
  );
});

test.each(['a-', 'no ', 'не ', '不要', 'why '])('a request that is %j up to the size limit is still read', (piece) => {
  const task = asking(`Do it and commit it. ${piece.repeat(Math.floor(999_000 / piece.length))}`);
  expect([namesFile(task), isQuestion(task), owesCommit(task)]).toEqual([false, false, true]);
});
