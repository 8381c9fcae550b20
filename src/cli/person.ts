/** The person whom a command asks, however they are reached: line by line, in `talk`, or through an editor. */
import { trustLines } from '../commands/shell-lines.ts';
import { SHELL_LINES_WARNING, type ShellLines } from '../protocol/commands.ts';
import {
  contentOf,
  type Entered,
  FORM_WARNING,
  type FormAnswer,
  type FormField,
  fieldsIn,
  type ServerQuestion,
} from '../protocol/forms.ts';
import { catchProblem, Problem } from '../protocol/problem.ts';
import type { Store } from '../store/store.ts';
import { ask, EXIT, hasTerminal, print, printJson, printNote } from './terminal.ts';

/** `key` is the letter that chooses it. */
export type Option<Value> = { label: string; value: Value; key?: string; is?: 'always' | 'refusal' };

export type Choice<Value> = {
  title: string;
  detail?: string;
  options: Option<Value>[];
  /** What `--yes` chooses. Without it, only a person can. */
  unattended?: Value;
  /** What to do where nobody can be asked. */
  advice?: string;
  withdrawn?: AbortSignal;
};

export type Person = {
  tell(text: string): void;
  /** Undefined where no answer was given. */
  choose<Value>(choice: Choice<Value>): Promise<Value | undefined>;
};

export type Typist = Person & { type(question: string, withdrawn?: AbortSignal): Promise<string | undefined> };

/** By its letter, its label or its number. Where the labels are numbers themselves, a number is no position. */
export function optionTyped<Value>(options: Option<Value>[], typed: string): Option<Value> | undefined {
  const text = typed.trim().toLowerCase();
  const named = options.find(({ key, label }) => text === key || text === label.toLowerCase());
  return named ?? (/^\d+$/.test(text) && isNumbered(options) ? options[Number(text) - 1] : undefined);
}

const isNumbered = (options: Option<unknown>[]): boolean => !options.some(({ label }) => /^\d/.test(label));

export function optionLines(options: Option<unknown>[]): string[] {
  return options.map(({ key, label }, at) => `${key ?? (isNumbered(options) ? at + 1 : '-')}  ${label}`);
}

/** Gives a function to call with the question that is open now. It asks each once, and withdraws one that has gone. */
export function following<Question extends { id: number }>(
  put: (question: Question, withdrawn: AbortSignal) => Promise<void>,
): (question: Question | null | undefined) => void {
  let open: { id: number; withdrawal: AbortController } | undefined;
  return (question) => {
    if (question?.id === open?.id) return;
    open?.withdrawal.abort();
    open = question ? { id: question.id, withdrawal: new AbortController() } : undefined;
    if (question && open) void put(question, open.withdrawal.signal);
  };
}

export function personAtTerminal({ yes, json }: { yes?: boolean; json?: boolean }): Typist {
  return {
    tell: (text) => (json ? printJson({ type: 'told', text }) : print(text)),
    type: (question, withdrawn) => ask(question, { withdrawn }),
    async choose({ title, detail, options, unattended, advice = 'Run this in a terminal, or add --yes.', withdrawn }) {
      if (detail) printNote(detail);
      if (yes && unattended !== undefined) return unattended;
      if (!hasTerminal()) {
        printNote(`Nothing was done. ${advice}`);
        process.exitCode = EXIT.needsPerson;
        return undefined;
      }
      printNote([title, ...optionLines(options)].join('\n  '));
      for (;;) {
        const text = await ask('Your choice:', { withdrawn, afresh: true });
        const option = optionTyped(options, text ?? '');
        if (text === undefined || option) return option?.value;
      }
    },
  };
}

export async function askForTrust(
  store: Store,
  person: Person,
  { name, source, lines, digest }: ShellLines,
): Promise<boolean> {
  const trusted = await person.choose({
    title: `Let /${name} run its shell lines?`,
    detail: [`${source} has these shell lines. ${SHELL_LINES_WARNING}`, ...lines.map((line) => `$ ${line}`)].join('\n'),
    options: [
      { label: 'Trust them, and run', key: 'y', value: true },
      { label: 'No', key: 'n', value: false, is: 'refusal' },
    ],
    advice: 'To trust them, run "junior trust".',
  });
  if (trusted) trustLines(store, digest);
  return trusted === true;
}

/** Undefined where the person gave up. */
async function entryOf(person: Typist, field: FormField, withdrawn: AbortSignal): Promise<Entered | undefined> {
  const { label, hint, options, several, required, initial } = field;
  const shown = [initial].flat().join(', ');
  const title = [label, hint && `(${hint})`, shown && `[${shown}]`, !required && !shown && '[optional]']
    .filter(Boolean)
    .join(' ');
  if (options && !several)
    return person.choose({
      title,
      options: [...options, ...(required ? [] : [{ label: 'No answer', value: '' }])],
      withdrawn,
    });
  const listed = options ? ` Any of these, with commas: ${options.map((option) => option.label).join(', ')}` : '';
  const text = await person.type(`${title}${listed}:`, withdrawn);
  if (!text) return text === undefined ? undefined : initial;
  return options ? text.split(',').map((word) => optionTyped(options, word)?.value ?? word.trim()) : text;
}

/** Puts an MCP server's question to the person, a field at a time. */
export async function fillForm(person: Typist, question: ServerQuestion, withdrawn: AbortSignal): Promise<FormAnswer> {
  const isPage = 'url' in question;
  const agreed = await person.choose({
    title: isPage ? 'Open that page in your browser.' : 'Answer it?',
    detail: `The MCP server ${question.server} asks: ${question.message}\n${isPage ? question.url : FORM_WARNING}`,
    options: [
      { label: isPage ? 'I have done that' : 'Yes', key: 'y', value: true },
      { label: 'Decline', key: 'n', value: false },
    ],
    withdrawn,
  });
  if (!agreed) return { action: agreed === false ? 'decline' : 'cancel' };
  if (isPage) return { action: 'accept' };
  const content: FormAnswer['content'] = {};
  for (const field of fieldsIn(question.schema)) {
    for (;;) {
      const entered = await entryOf(person, field, withdrawn);
      if (entered === undefined) return { action: 'cancel' };
      const part = catchProblem(() => contentOf(field, entered));
      if (part instanceof Problem) person.tell(part.message);
      else {
        Object.assign(content, part);
        break;
      }
    }
  }
  return { action: 'accept', content };
}
