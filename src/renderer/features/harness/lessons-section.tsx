import { type ReactNode, useState } from 'react';
import type { Lesson } from '../../../protocol/harness.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import { Badge, Button, Card, DiffView, ErrorNote, InputField, plural, Section } from '../../kit/index.ts';
import { startTask } from '../../state/navigation.ts';
import type { HarnessProps } from './coverage.tsx';

export function LessonsSection({ folder, view }: HarnessProps): ReactNode {
  if (!view.lessons.length) return null;
  return (
    <Section title="Recurring problems" description="What keeps going wrong becomes a rule, and then a check.">
      {view.lessons.map((lesson) => (
        <LessonCard key={lesson.id} folder={folder} lesson={lesson} />
      ))}
    </Section>
  );
}

function LessonCard({ folder, lesson }: { folder: string; lesson: Lesson }): ReactNode {
  const action = useAction();
  const [rule, setRule] = useState(lesson.rule);
  const { task } = lesson;
  const preview = useRequest('lesson/preview', task || !rule.trim() ? null : { folder, rule });
  const dismiss = (): Promise<boolean> => action.run(() => call('lesson/dismiss', { folder, lesson: lesson.id }));

  async function adopt(hash: string): Promise<void> {
    if (!(await action.run(() => call('lesson/adopt', { folder, lesson: lesson.id, rule, hash })))) preview.reload();
  }

  return (
    <Card>
      <div className="row">
        <strong className="grow">
          {task
            ? 'The rule has not helped'
            : lesson.source === 'failure'
              ? 'A check keeps failing'
              : 'You keep saying this'}
        </strong>
        <Badge tone="warn">{plural(lesson.tasks, 'task')}</Badge>
      </div>
      <code className="muted breakable">{lesson.example}</code>
      {task ? (
        <p>{lesson.rule}</p>
      ) : (
        <InputField label="Proposed rule" value={rule} maxLength={500} onChange={setRule} />
      )}
      {preview.data && <DiffView diff={preview.data.diff} />}
      <ErrorNote error={action.error ?? preview.error} />
      <div className="row">
        {task ? (
          <Button variant="primary" onClick={() => startTask(folder, task).then(dismiss)}>
            Turn it into a check
          </Button>
        ) : (
          <Button variant="primary" disabled={!preview.data} onClick={() => preview.data && adopt(preview.data.hash)}>
            Add the rule
          </Button>
        )}
        <Button variant="ghost" onClick={dismiss}>
          Dismiss
        </Button>
      </div>
    </Card>
  );
}
