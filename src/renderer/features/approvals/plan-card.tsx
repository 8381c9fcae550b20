import {
  type Announcements,
  closestCenter,
  DndContext,
  type DragEndEvent,
  KeyboardSensor,
  PointerSensor,
  useSensor,
  useSensors,
} from '@dnd-kit/core';
import {
  arrayMove,
  SortableContext,
  sortableKeyboardCoordinates,
  useSortable,
  verticalListSortingStrategy,
} from '@dnd-kit/sortable';
import { CSS } from '@dnd-kit/utilities';
import { GripVertical, Plus, Undo2, X } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useRef } from 'react';
import { flushSync } from 'react-dom';
import type { Approval } from '../../../protocol/approvals.ts';
import type { ChatView } from '../../../protocol/chats.ts';
import { visible } from '../../../protocol/visible.ts';
import { DiffBody } from '../../kit/diff/diff-body.tsx';
import { Badge, Button, Disclosure, Field, IconButton, isComposing, TextArea } from '../../kit/index.ts';
import { filledSteps, type PlanStep, usePlanEdits } from './answers.tsx';
import { Question } from './question.tsx';

type PlanProps = { chat: ChatView; id: number; plan: Extract<Approval, { kind: 'plan' }> };

export function PlanCard({ chat, id, plan: { steps: proposed, previous, goal = [] } }: PlanProps): ReactNode {
  const [edits, save] = usePlanEdits(chat);
  const steps = edits?.steps ?? proposed.map((text, index) => ({ id: `proposed-${index}`, text: visible(text) }));
  const deleted = edits?.deleted ?? [];
  const list = useRef<HTMLOListElement>(null);
  const adder = useRef<HTMLButtonElement>(null);
  const sensors = useSensors(
    useSensor(PointerSensor),
    useSensor(KeyboardSensor, { coordinateGetter: sortableKeyboardCoordinates }),
  );
  const edit = (edited: PlanStep[], gone = deleted): void =>
    save({ ...edits, approval: id, steps: edited, deleted: gone });
  const insert = (index: number): void => edit(steps.toSpliced(index, 0, { id: crypto.randomUUID(), text: '' }));

  /** The button that was pressed may go, so the focus moves to the step now at `index`, or the nearest. */
  function editAndFocus(index: number, edited: PlanStep[], gone: typeof deleted): void {
    flushSync(() => edit(edited, gone));
    const fields = [...(list.current?.querySelectorAll('textarea') ?? [])];
    (fields[index] ?? fields.at(-1) ?? adder.current)?.focus();
  }
  const remove = (step: PlanStep, index: number): void =>
    editAndFocus(index, steps.toSpliced(index, 1), step.text.trim() ? [...deleted, { ...step, index }] : deleted);
  function putBack(): void {
    const last = deleted.at(-1);
    if (last) editAndFocus(last.index, steps.toSpliced(last.index, 0, last), deleted.slice(0, -1));
  }

  const place = (step: string | number | undefined): number => steps.findIndex((other) => other.id === step);
  const drop = ({ active, over }: DragEndEvent): void =>
    void (over && edit(arrayMove(steps, place(active.id), place(over.id))));

  const announcements: Announcements = {
    onDragStart: ({ active }) => `Picked up step ${place(active.id) + 1}.`,
    onDragOver: ({ over }) => (over ? `The step is at position ${place(over.id) + 1}.` : undefined),
    onDragEnd: () => 'Dropped the step.',
    onDragCancel: () => 'The step stays where it was.',
  };

  return (
    <Question
      chat={chat}
      title={previous ? 'Revised plan' : 'Plan'}
      aside={<span className="small muted">Edit or drag any step</span>}
      primary={{ label: 'Approve plan', disabled: filledSteps(steps).length === 0 }}
      revisable
      reject={{ label: 'Reject', title: 'End the task. You can reopen it until your next message' }}
    >
      <DndContext
        accessibility={{ announcements }}
        sensors={sensors}
        collisionDetection={closestCenter}
        onDragEnd={drop}
      >
        <SortableContext items={steps} strategy={verticalListSortingStrategy}>
          <ol ref={list} className="plain-list">
            {steps.map((step, index) => (
              <EditableStep
                key={step.id}
                step={step}
                number={index + 1}
                revised={previous !== undefined && proposed.includes(step.text) && !previous.includes(step.text)}
                onChange={(text) => edit(steps.with(index, { ...step, text }))}
                onDelete={() => remove(step, index)}
                onInsert={() => insert(index + 1)}
              />
            ))}
          </ol>
        </SortableContext>
      </DndContext>
      <div className="row wrap">
        <Button small ref={adder} variant="ghost" icon={Plus} onClick={() => insert(steps.length)}>
          Add a step
        </Button>
        {deleted.length > 0 && (
          <Button small variant="ghost" icon={Undo2} title={deleted.at(-1)?.text} onClick={putBack}>
            Put back the deleted step
          </Button>
        )}
      </div>
      <Field
        label="Done when"
        hint="Commands that must pass, one a line. Junior runs them like its checks, before the work and after it."
      >
        <TextArea
          className="plan-goal mono"
          placeholder="None. For example: npm test"
          value={edits?.goal ?? visible(goal.join('\n'))}
          onChange={(text) => save({ approval: id, steps, deleted, goal: text })}
        />
      </Field>
      {previous && previous.join('\n') !== proposed.join('\n') && (
        <Disclosure summary="What the revision changed">
          <div className="diff framed">
            <DiffBody
              diff={{ path: '', before: previous.join('\n'), after: proposed.join('\n'), added: 0, removed: 0 }}
            />
          </div>
        </Disclosure>
      )}
    </Question>
  );
}

type StepProps = {
  step: PlanStep;
  number: number;
  revised: boolean;
  onChange(text: string): void;
  onDelete(): void;
  onInsert(): void;
};

function EditableStep({ step, number, revised, onChange, onDelete, onInsert }: StepProps): ReactNode {
  const { attributes, listeners, setNodeRef, setActivatorNodeRef, transform, transition, isDragging } = useSortable({
    id: step.id,
  });
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== 'Enter' || event.shiftKey || event.ctrlKey || event.metaKey || isComposing(event)) return;
    event.preventDefault();
    onInsert();
  }
  return (
    <li
      ref={setNodeRef}
      className="plan-step"
      data-dragging={isDragging}
      style={{ transform: CSS.Translate.toString(transform), transition }}
    >
      <IconButton
        small
        ref={setActivatorNodeRef}
        className="plan-grip"
        icon={GripVertical}
        label={`Move step ${number}`}
        {...attributes}
        {...listeners}
      />
      <span className="muted">{number}</span>
      <textarea
        // biome-ignore lint/a11y/noAutofocus: the user has just added this step, to type in it
        autoFocus={step.text === ''}
        aria-label={`Step ${number}`}
        placeholder="Describe the step"
        spellCheck={false}
        value={step.text}
        onChange={({ target }) => onChange(target.value)}
        onKeyDown={onKeyDown}
      />
      {revised && <Badge tone="accent">changed</Badge>}
      <IconButton small icon={X} label={`Delete step ${number}`} onClick={onDelete} />
    </li>
  );
}
