/** Asks a runner for its own report, and reads it: JUnit, TRX, SARIF, and the JSON of Jest, ESLint, mypy and Go. */
import { unlessFailed } from '../protocol/problem.ts';
import { fieldsOf, tryJson } from '../protocol/tools.ts';
import { type Failure, failuresIn, plainPath, type Report } from './failures.ts';
import { linesOf, withoutRoots } from './output.ts';
import type { Program } from './programs.ts';

/**
 * How a tool is made to write its report to FILE, or into FOLDER. `own` matches the options by which a command has
 * chosen a format itself: it is then left as it is. A `silent` tool prints nothing of its findings besides.
 */
type Asking = { runs: RegExp; own: RegExp; flags?: string; variable?: string; silent?: true };

const ASKINGS: Asking[] = [
  { runs: /^pytest\b/, own: /--junit|no:junit/, variable: 'PYTEST_ADDOPTS', flags: '--junitxml=FILE' },
  {
    runs: /^node .*--test\b/,
    own: /--test-reporter/,
    variable: 'NODE_OPTIONS',
    flags:
      '--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination=FILE',
  },
  { runs: /^vitest\b/, own: /--reporter|--outputFile/, flags: '--reporter=default --reporter=json --outputFile=FILE' },
  { runs: /^jest\b/, own: /--json|--outputFile/, flags: '--json --outputFile=FILE' },
  { runs: /^go test\b/, own: /-json|-args|-bench/, flags: '-json >FILE', silent: true },
  { runs: /^(phpunit|pest)\b/, own: /--log-junit|--no-logging/, flags: '--log-junit=FILE' },
  { runs: /^dotnet test\b/, own: /--logger|--results-dir/, flags: '--logger trx --results-directory FOLDER' },
  { runs: /^ruff check\b/, own: /--output-|--diff/, flags: '--output-format=sarif --output-file=FILE', silent: true },
  { runs: /^eslint\b/, own: / (-[fo]|--format|--output-file)\b/, flags: '--format=json -o FILE', silent: true },
  {
    runs: /^biome (lint|check|ci)\b/,
    own: /--reporter/,
    flags: '--reporter=default --reporter=sarif --reporter-file=FILE',
  },
  { runs: /^mypy\b/, own: /--junit|--output| -O/, flags: '--output=json >FILE', silent: true },
];

/** Ruff takes only one format, and its report is shown in this one anyway. */
const CONCISE = / --output-format[ =]concise/;

/** The rewritten command names the folder for reports by the variable `JUNIOR_OUT`. */
export type ReportRequest = { rewrite(command: string): string; env: Record<string, string>; silent: boolean };

/** Only a check that is one program is asked: one report could not speak for a chain of them. */
export function reportRequest(programs: Program[], folder: string): ReportRequest | undefined {
  const [program, second] = programs;
  if (!program || second) return undefined;
  const line = [program.name, ...program.args].join(' ');
  const { flags, own, variable, silent = false } = ASKINGS.find(({ runs }) => runs.test(line)) ?? {};
  if (!flags || own?.test(line.replace(CONCISE, program.pass === '' ? '' : '$&'))) return undefined;
  if (variable) {
    const asked = flags.replace('FILE', () => `"${folder.replaceAll('\\', '/')}/report"`);
    return {
      rewrite: (command) => command,
      env: { [variable]: `${process.env[variable] ?? ''} ${asked}`.trim() },
      silent,
    };
  }
  if (program.pass === undefined) return undefined;
  const out = process.platform === 'win32' ? '%JUNIOR_OUT%' : '$JUNIOR_OUT';
  const asked = flags.replace('FILE', () => `"${out}/report"`).replace('FOLDER', () => `"${out}"`);
  return { rewrite: (command) => `${command.replace(CONCISE, '')}${program.pass} ${asked}`, env: {}, silent };
}

/** An older version of the tool may not know an option. Its complaint then names what was added. */
export function refusesReport(output: string): boolean {
  return /^(?=.*(unknown|unrecognized|unexpected|invalid|bad|not expected|couldn't parse|only be|cannot|ambiguous)).*(junit|sarif|reporter|-json|--output|--logger)/im.test(
    output,
  );
}

/** `printed` is what the tool would have printed, where the report took the place of that. */
export type Read = Report & { printed?: string };

/** Undefined for text in none of the formats. */
export async function readReport(text: string, roots: string[]): Promise<Read | undefined> {
  const tests: Read = { failures: [], passed: [] };
  const reader: Reader = {
    test(names, failure) {
      const id = plainPath(withoutRoots(names.filter(Boolean).join(' > '), roots));
      if (failure === undefined) tests.passed.push(id);
      else tests.failures.push({ kind: 'test', id, lines: [`FAILED ${id}`, ...linesOf(failure, ...roots)] });
    },
    diagnostic({ path, line, rule, message, warning }) {
      const file = plainPath(withoutRoots(String(path ?? ''), roots));
      const [at, name, said] = [Number(line) || 0, String(rule ?? ''), withoutRoots(String(message ?? ''), roots)];
      const lines = linesOf(`${file}:${at}: ${warning ? 'warning' : 'error'} ${name && `${name}: `}${said}`);
      tests.failures.push({ kind: 'diagnostic', path: file, line: at, rule: name, message: said, warning, lines });
    },
  };
  if (/^\s*</.test(text)) return (await readXml(text, reader)) ? tests : undefined;
  const whole = tryJson(text);
  if (readDocument(whole, reader)) return tests;
  const rows = text.split('\n').map((line) => ({ line, fields: fieldsOf(tryJson(line)) }));
  if (rows.some(({ fields }) => 'Action' in fields)) return { ...tests, ...readGo(rows, roots, reader, tests) };
  const notes = rows.map(({ fields }) => fields).filter((fields) => 'severity' in fields && 'file' in fields);
  for (const { file, line, code, message, hint, severity } of notes) {
    const said = [message, hint].filter(Boolean).join('\n');
    reader.diagnostic({ path: file, line, rule: code, message: said, warning: severity !== 'error' });
  }
  return notes.length > 0 ? tests : undefined;
}

type Reader = {
  /** With no `failure`, it passed. */
  test(names: unknown[], failure?: string): void;
  diagnostic(found: Record<'path' | 'line' | 'rule' | 'message', unknown> & { warning: boolean }): void;
};

const listOf = (value: unknown): Record<string, unknown>[] => (Array.isArray(value) ? value.map(fieldsOf) : []);

function readDocument(document: unknown, { test, diagnostic }: Reader): boolean {
  const { runs, testResults } = fieldsOf(document);
  for (const { ruleId, level, message, locations } of listOf(runs).flatMap(({ results }) => listOf(results))) {
    const { artifactLocation, region } = fieldsOf(listOf(locations)[0]?.physicalLocation);
    const uri = String(fieldsOf(artifactLocation).uri ?? '');
    const path = uri.startsWith('file:') ? unlessFailed(() => decodeURIComponent(uri)) : uri;
    const [line, said] = [fieldsOf(region).startLine, fieldsOf(message).text];
    diagnostic({ path, line, rule: ruleId, message: said, warning: level !== 'error' });
  }
  for (const { name, status, message, assertionResults } of listOf(testResults)) {
    const results = listOf(assertionResults);
    for (const { ancestorTitles, title, status, failureMessages } of results) {
      const names = [name, ancestorTitles, title].flat();
      if (status === 'passed') test(names);
      else if (status === 'failed') test(names, [failureMessages].flat().join('\n'));
    }
    // A file that cannot be loaded has no tests to fail.
    if (status === 'failed' && results.every((result) => result.status !== 'failed')) test([name], String(message));
  }
  const files = listOf(document).filter(({ filePath }) => filePath);
  for (const { filePath, messages } of files) {
    for (const { line, ruleId, message, severity } of listOf(messages))
      diagnostic({ path: filePath, line, rule: ruleId, message, warning: severity !== 2 });
  }
  return Array.isArray(runs) || Array.isArray(testResults) || files.length > 0;
}

function readGo(
  rows: { line: string; fields: Record<string, unknown> }[],
  roots: string[],
  { test }: Reader,
  { failures }: Report,
): { failures: Failure[]; printed: string } {
  const outputs = new Map<string, string>();
  let printed = '';
  for (const { line, fields } of rows) {
    const { Action, Package, Test, Output = Action ? '' : `${line}\n` } = fields;
    const key = `${Package} ${Test}`;
    if (!Test) printed += Output;
    else if (Action === 'output' && !/^=== /.test(String(Output))) outputs.set(key, (outputs.get(key) ?? '') + Output);
    else if (Action === 'pass') test([Package, Test]);
    else if (Action === 'fail') test([Package, Test], outputs.get(key) ?? '');
  }
  // What did not compile is told of beside the tests.
  const unbuilt = failuresIn(linesOf(printed, ...roots)).failures.filter(({ kind }) => kind === 'diagnostic');
  return {
    failures: [...unbuilt, ...failures],
    printed: [...failures.flatMap(({ lines }) => lines.slice(1)), printed].join('\n'),
  };
}

async function readXml(text: string, { test }: Reader): Promise<boolean> {
  const { DOMParser } = await import('@xmldom/xmldom');
  const document = unlessFailed(() => new DOMParser({ errorHandler: () => {} }).parseFromString(text, 'text/xml'));
  const top = document?.documentElement;
  if (!top || !/^(testsuites?|TestRun)$/.test(top.tagName)) return false;
  const within = (parent: Element, ...tags: string[]): Element[] =>
    tags.flatMap((tag) => Array.from(parent.getElementsByTagName(tag)));
  const wordsOf = (element: Element): string => element.textContent?.trim() || element.getAttribute('message') || '';

  for (const testCase of within(top, 'testcase')) {
    if (within(testCase, 'skipped').length > 0) continue;
    const [name, group, file] = ['name', 'classname', 'file'].map((key) => testCase.getAttribute(key));
    const faults = within(testCase, 'failure', 'error');
    // Node gives every test the class "test", and nests them in their suites.
    const names = group === 'test' ? [file, ...suitesOf(testCase), name] : [group, name];
    test(names, faults.length > 0 ? faults.map(wordsOf).join('\n') : undefined);
  }
  for (const result of within(top, 'UnitTestResult')) {
    const [name, outcome] = ['testName', 'outcome'].map((key) => result.getAttribute(key));
    if (outcome === 'Passed') test([name]);
    else if (outcome === 'Failed') test([name], within(result, 'Message', 'StackTrace').map(wordsOf).join('\n'));
  }
  return true;
}

function suitesOf({ parentNode }: Element): (string | null)[] {
  const parent = parentNode as Element | null;
  return parent?.tagName === 'testsuite' ? [...suitesOf(parent), parent.getAttribute('name')] : [];
}
