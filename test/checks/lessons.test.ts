import { expect, test } from 'vitest';
import { findLessons } from '../../src/checks/lessons.ts';

const unused = (task: number, name = 'os') => ({
  task,
  at: task,
  sensor: 'ruff',
  text: `file${task}.py:${task}:8: F401 \`${name}\` imported but unused`,
});
const said = (task: number, text: string) => ({ task, at: task, text });

test('a failure becomes a rule in its third task, however often it fires in two', () => {
  const two = [unused(1), unused(1), unused(2, 'sys'), unused(2)];
  expect(findLessons(two, [])).toEqual([]);
  expect(findLessons([...two, unused(3, 're')], [])).toEqual([
    {
      id: 'ruff: F401',
      source: 'failure',
      tasks: 3,
      example: 'file3.py:3:8: F401 `re` imported but unused',
      rule: 'Avoid what the "ruff" check keeps reporting: F401 `re` imported but unused',
    },
  ]);
});

test('a rule that is still broken in two later tasks becomes a task, and a dismissed lesson stays away', () => {
  const history = [1, 2, 3, 4].map((task) => unused(task));
  const adopted = { lesson: 'ruff: F401', at: 3, rule: 'Remove unused imports.' };
  expect(findLessons(history, [adopted])).toEqual([]);
  expect(findLessons([...history, unused(5)], [adopted])[0]?.task).toContain('"Remove unused imports."');
  expect(findLessons([...history, unused(5)], [{ lesson: 'ruff: F401', at: 3 }])).toEqual([]);
});

test.each([
  [['Use the logger, not console.log', 'please use the logger and not console.log', 'use the logger not console.log!']],
  [['Пиши комментарии по-русски всегда', 'всегда пиши комментарии по-русски', 'Пиши комментарии по-русски']],
  [['请用日志不要打印', '用日志不要打印', '请用日志,不要打印']],
])('a correction in other words is the same correction (%#)', (texts) => {
  const others = ['try again', 'try again', 'try again', 'rename the second column'].map((text, task) =>
    said(10 + task, text),
  );
  const lessons = findLessons([...texts.map((text, task) => said(task, text)), ...others], []);
  expect(lessons).toMatchObject([{ source: 'correction', tasks: 3, rule: texts[2] }]);
});
