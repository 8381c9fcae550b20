import { accessSync, constants, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { z } from 'zod';
import type { App } from '../../app/app.ts';
import type { ModelFlags } from '../../engine/chat-models.ts';
import { type Case, programsOf } from '../../evals/case.ts';
import { compareRuns } from '../../evals/compare.ts';
import { BUNDLED, findCases, selectCases } from '../../evals/find-cases.ts';
import { junitOf } from '../../evals/junit.ts';
import { checkResumable, createRun, type Host, playRun } from '../../evals/runner.ts';
import { deleteRun, findRun, listRuns, reportOf } from '../../evals/runs.ts';
import {
  CaseSummary,
  type EvalRun,
  Level,
  PROGRAMS_WARNING,
  RunOptions,
  type RunReport,
  Selection,
} from '../../protocol/evals.ts';
import { messageOf, Problem } from '../../protocol/problem.ts';
import { visibleLine } from '../../protocol/visible.ts';
import { casesText, comparisonText, reportText, roundText, runsText } from '../eval-report.ts';
import { addModelFlags, addSettingFlags, effortOption, modelSource, type SettingFlags, withFlags } from '../flags.ts';
import { interruptSignal, withApp } from '../session.ts';
import { confirm, EXIT, hasTerminal, print, printJson, printNote } from '../terminal.ts';

type Flags = ModelFlags &
  SettingFlags &
  Partial<RunOptions> &
  Partial<Record<'level' | 'tag' | 'withoutTag' | 'name' | 'compare', string[]>> &
  Partial<Record<'resume' | 'show' | 'delete' | 'junit' | 'out', string>> &
  Partial<Record<'plan' | 'json' | 'list' | 'runs', boolean>>;

/** What a run is made of. A stored run has its own. */
const SETUP = [...Object.keys(RunOptions.shape), 'plan', 'prompts', 'limit', 'model', 'context'];
const SELECTION = ['level', 'tag', 'withoutTag', 'name'];
const MODES = ['list', 'runs', 'show', 'compare', 'resume', 'delete'];

const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];
const several = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(',').map((part) => part.trim()),
];

function levels(text: string, earlier?: string[]): string[] {
  const all = several(text, earlier);
  if (!Selection.shape.levels.safeParse(all).success)
    throw new InvalidArgumentError(`The levels are ${Level.options.join(', ')}.`);
  return all;
}

function number(schema: z.ZodType<number | undefined>): (text: string) => number | undefined {
  return (text) => {
    const parsed = schema.safeParse(text.trim() === '' ? Number.NaN : Number(text));
    if (!parsed.success) throw new InvalidArgumentError(`${parsed.error.issues[0]?.message}.`);
    return parsed.data;
  };
}

function mode(flags: string, description: string): Option {
  const option = new Option(flags, description);
  const others = MODES.filter((name) => name !== option.name());
  return option.conflicts(option.name() === 'list' ? others : [...others, ...SETUP, ...SELECTION]);
}

export function register(program: Command): void {
  const { shape } = RunOptions;
  const command = program
    .command('eval')
    .description('measure the model and the harness on eval cases')
    .argument('[paths...]', 'case files, or folders of them (default: the bundled cases)')
    .option('--level <level>', 'only unit, task or journey cases (repeatable)', levels)
    .option('--tag <tag>', 'only cases with this tag (repeatable)', several)
    .option('--without-tag <tag>', 'leave out cases with this tag (repeatable)', several)
    .option('--name <glob>', 'only cases with this name (repeatable)', repeated)
    .option('--rounds <n>', 'how often each case is played (default: 5)', number(shape.rounds))
    .option('--threshold <share>', 'the share of rounds that a case must pass (default: 0.8)', number(shape.threshold))
    .option('--concurrency <n>', 'rounds at a time (default: 2)', number(shape.concurrency))
    .option('--seed <n>', "the first round's seed (default: 1)", number(shape.seed))
    .option('--temperature <t>', "in place of the model's usual one", number(shape.temperature))
    .option('--round-seconds <n>', 'the time limit of one round (default: 1800)', number(shape.roundSeconds))
    .option('--no-plan', 'work at once, with no plan')
    .option('--no-review', 'leave out the independent reviewer')
    .addOption(effortOption())
    .option('--label <text>', 'a name for the run', (text) => text.slice(0, 200))
    .option('--json', 'print one JSON object per line')
    .option('--out <file>', 'write the report as JSON')
    .option('--junit <file>', 'write the report as JUnit XML')
    .addOption(mode('--list', 'check and list the selected cases, and run none'))
    .addOption(mode('--runs', 'list the stored runs'))
    .addOption(mode('--show <run>', "print a stored run's report"))
    .addOption(mode('--compare <runs...>', 'compare two stored runs'))
    .addOption(mode('--resume <run>', 'play the rounds that a run lacks, or that ended in an error'))
    .addOption(mode('--delete <run>', 'delete a run and its traces'));
  addSettingFlags(addModelFlags(command)).action(async (paths: string[], flags: Flags) => {
    const stored = MODES.find((name) => name !== 'list' && name in flags);
    if (stored && paths.length > 0) command.error(`--${stored} takes no case paths.`);
    if (flags.compare && flags.compare.length !== 2) command.error('--compare takes two runs.');
    const cases = stored ? [] : chosenCases(paths, flags, command);
    if (flags.list) return show(flags, CaseSummary.array().parse(cases), casesText);
    for (const file of [flags.out, flags.junit]) if (file !== undefined) checkWritable(file);
    if (!(await mayStartPrograms(cases))) return;
    await withApp((app) => act(app, cases, flags));
  });
}

/** With no terminal, whoever wrote the command line chose its cases. */
async function mayStartPrograms(cases: Case[]): Promise<boolean> {
  const programs = [...new Set(cases.flatMap(programsOf))];
  if (programs.length === 0) return true;
  printNote([PROGRAMS_WARNING, ...programs.map(visibleLine)].join('\n  '));
  return confirm('Run them?', !hasTerminal(), 'Nothing was run.');
}

function chosenCases(paths: string[], flags: Flags, command: Command): Case[] {
  const { cases, problems } = findCases(paths.length > 0 ? paths : [BUNDLED]);
  if (problems.length > 0) throw new Problem(problems.join('\n'));
  if (cases.length === 0) throw new Problem(`There is no .yaml, .yml or .json case in ${paths.join(', ')}.`);
  const selection = { levels: flags.level, tags: flags.tag, withoutTags: flags.withoutTag, names: flags.name };
  const chosen = selectCases(cases, Selection.parse(selection));
  if (chosen.length === 0) command.error(`None of the ${cases.length} cases is selected. --list alone shows them all.`);
  return chosen;
}

/** Found out before the run, and not after hours of it. */
function checkWritable(file: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
    if (statSync(file || '.', { throwIfNoEntry: false })?.isDirectory()) throw new Error('It is a folder.');
  } catch (error) {
    throw new Problem(`The report cannot be written to ${file}. ${messageOf(error)}`);
  }
}

function show<Value extends object>(flags: Flags, value: Value, text: (value: Value) => string): void {
  if (flags.json) for (const line of [value].flat()) printJson(line);
  else print(text(value));
}

async function act(app: App, cases: Case[], flags: Flags): Promise<void> {
  const { store } = app;
  const [first, second] = flags.compare?.map((id) => findRun(store, id)) ?? [];
  if (first && second) return show(flags, compareRuns(store, first, second), comparisonText);
  if (flags.runs) return show(flags, listRuns(store), runsText);
  if (flags.delete !== undefined) return deleteRun(store, findRun(store, flags.delete).id);
  const report = reportOf(store, flags.show === undefined ? await play(app, cases, flags) : findRun(store, flags.show));
  if (flags.out) writeFileSync(flags.out, `${JSON.stringify(report, null, 2)}\n`);
  if (flags.junit) writeFileSync(flags.junit, junitOf(report));
  show<RunReport & { type: string }>(flags, { type: 'run.ended', ...report }, reportText);
  process.exitCode = report.casesPassed === report.caseCount ? EXIT.done : EXIT.failed;
}

async function play({ store, engine: { services } }: App, cases: Case[], flags: Flags): Promise<EvalRun> {
  const earlier = flags.resume === undefined ? undefined : findRun(store, flags.resume);
  const baseUrl = flags.baseUrl ?? earlier?.model?.baseUrl;
  const models = modelSource(
    { ...flags, baseUrl, ...(baseUrl && earlier && { model: earlier.model?.name }) },
    services.models,
  );
  const host: Host = {
    store,
    models: { endpoint: (signal) => models.endpoint(signal, printNote) },
    settings: () => withFlags(services.settings(), flags),
    publish() {},
  };
  const signal = interruptSignal('Stopped.');

  const options = RunOptions.parse({ ...flags, planning: flags.plan, review: flags.review ? undefined : false });
  if (earlier) await checkResumable(host, earlier, signal);
  const run = earlier ?? (await createRun(host, cases, { ...options, baseUrl }, signal));
  const before = reportOf(store, run);
  const { total } = before;
  let done = before.cases.reduce((sum, { passed, failed }) => sum + passed + failed, 0);
  if (flags.json) printJson({ type: 'run.started', run: run.id, done, total });
  else printNote(`Run ${run.id}: ${total - done} rounds to play.`);
  await playRun(host, run, {
    signal,
    onRound(round) {
      done++;
      if (flags.json) printJson({ type: 'round.ended', run: run.id, done, total, ...round });
      else printNote(roundText(round, done, total));
    },
  });
  return run;
}
