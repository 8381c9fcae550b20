/** Finds the failing tests and the diagnostics in what a tool printed. */
import { isGood, isProblem, isTotal } from './output.ts';

export type FailedTest = { kind: 'test'; id: string; lines: string[] };
/** `line` is 0 where it concerns the whole file. `rule` is empty where the tool names none. */
export type Diagnostic = {
  kind: 'diagnostic';
  path: string;
  line: number;
  rule: string;
  message: string;
  warning: boolean;
  lines: string[];
};
export type Failure = FailedTest | Diagnostic;

/** What a runner says of one run. `passed` holds the ids of the tests that are known to have passed. */
export type Report = { failures: Failure[]; passed: string[] };

/** The line with which each runner names a failing test. Its group is the id. */
const FAILED_TEST = [
  /^(?:FAILED|ERROR) (\S+\.py\b(?:::[^\s[]+(?:\[.*?\](?= - |$))?)?)/, // pytest
  /^(?:FAIL|ERROR): (\w+ \([\w.]+\).*)/, // unittest
  /^ FAIL {2}(.+)/, // Vitest
  /^ +● (?!Console$)(.+)/, // Jest
  /^\s*not ok \d+ (?:- )?(?!.*# TODO)(.+)/, // TAP
  /^\s*--- FAIL: (\S+)/, // Go
  /^--- (.+?)(?: \(line \d+\))? stdout ---$/, // Cargo
  /^\[ERROR\] (\S.*?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!/, // Surefire
  /^(\S.* > .+) FAILED$/, // Gradle
  /^\d+\) ([\w\\]+::\w+(?: with data set (?:#\d+|".*?"))?)/, // PHPUnit
  /^ +Failed (.+) \[[<\d][^\]]*\]$/, // dotnet
  /^\[ {2}FAILED {2}\] ([\w/]+\.[\w/]+)/, // GoogleTest
];

const PATH = String.raw`(?<path>(?:[A-Za-z]:)?[^\s:(][^:(]*?\.\w+|[^\s:]+?\.\w+|[\w./-]*[a-z]file)`;
const diagnostic = (source: string): RegExp => RegExp(source.replace('PATH', PATH));
/** Compilers' lines, which no test's own output is taken for. */
const COMPILED = [
  diagnostic(String.raw`^PATH\((?<line>\d+),\d+\): (?<message>(?:error|warning) .*?)(?: \[\S+proj\])?$`),
  diagnostic(String.raw`^\[ERROR\] PATH:\[(?<line>\d+),\d+\] (?<message>.*)`),
  diagnostic(String.raw`^(?:vet: )?(?<path>\S+\.go):(?<line>\d+):\d+: (?<message>.*)`),
];
const PLACED = [
  ...COMPILED,
  diagnostic(String.raw`^(?: {2}(?!at ))?PATH:(?<line>\d+)(?::\d+)?(?::| -| (?=\w+\/)) ?(?<message>\S.*)`),
  diagnostic(String.raw`^(?<path>\S+\.\w+) (?<message>format|parse|assist\S*) .*━`),
  diagnostic(String.raw`^(?:PHP )?(?<message>(?:Parse|Fatal) error: .*) in PATH on line (?<line>\d+)`),
  diagnostic(String.raw`^(?<message>\[warn\]|[Ww]ould reformat:?) (?<path>\S+\.\w+)$`),
];
/** Rust and Ruff give the place under the message. */
const ARROW = diagnostic(String.raw`^\s*--> PATH:(?<line>\d+):\d+$`);
/** ESLint lists a file's problems under its name. */
const LISTED = /^\s+(?<line>\d+):\d+\s+(?<message>(?:error|warning)\s.*)/;
const RULE =
  /\b[A-Z]{1,5}\d{3,5}\b|^(?:lint|assist)\/\S+|(?<=\[)[\w:/-]+(?=\]$)|(?<=\()[\w-]+(?=\)$)|(?<=\S {2,})[\w@/-]+$/;
/** Turborepo, pnpm and their like put the package before each line. */
const PREFIX = /^[\w@./-]+[: ](?:test|lint|build|check|type-?check|types)[\w:-]*:( |$)/;

/** `rest` is what belongs to no failure. */
export function failuresIn(printed: string[]): { failures: Failure[]; rest: string[] } {
  const lines = printed.map((line) => line.replace(PREFIX, '')).filter(Boolean);
  const failures: Failure[] = [];
  const rest: string[] = [];
  /** pytest explains each failure under a heading, before it lists their ids. */
  const explained = new Map<string, string[]>();
  let block: string[] | undefined;
  let inTest = false;
  let file = '';

  lines.forEach((line, at) => {
    const next = lines[at + 1] ?? '';
    file = /^(?:FAIL )?(\S+\.\w+)(?: \([\d.]+ m?s\))?$/.exec(line)?.[1] ?? file;
    const heading = /^_{1,3} (.+) _{1,3}$/.exec(line)?.[1];
    const id = testAt(lines, at, file);
    const found = id ? undefined : diagnosticAt(line, next, file, inTest);
    if (id) {
      const name = id.split('::').slice(1).join('.') || `ERROR collecting ${id}`;
      block = [line, ...(explained.get(name) ?? [])];
      const again = failures.find((other) => other.kind === 'test' && other.id === id);
      if (!again) failures.push({ kind: 'test', id, lines: block });
    } else if (found) {
      failures.push(found);
      block = found.lines;
    } else if (heading) {
      block = [];
      explained.set(heading, block);
    } else if (isTotal(line) || /^(={3}|FAIL\b|ok\s|failures:$)/.test(line)) block = undefined;
    else if (!inTest && /^\S/.test(line) && isProblem(line) && !/\bnote:|^-->/.test(line)) block = undefined;
    inTest = block !== undefined && !found && (inTest || Boolean(id ?? heading));
    if (!id) (block ?? rest).push(line);
  });
  return { failures, rest };
}

/** Whether the output shows this test, or its whole file or package, as passing. */
export function showsPassing(printed: string[], id: string): boolean {
  const [home = id] = id.split(' > ');
  return printed
    .map((line) => line.replace(PREFIX, ''))
    .some((line) => isGood(line) && line.split(/\s+/).includes(home));
}

function testAt(lines: string[], at: number, file: string): string | undefined {
  const line = lines[at] ?? '';
  const placed = /^test at (.+):\d+:\d+$/.exec(line)?.[1];
  if (placed) return `${placed} > ${lines[at + 1]?.replace(/^✖ | \([\d.]+ms\)$/g, '')}`;
  const id = FAILED_TEST.map((form) => form.exec(line)?.[1]).find(Boolean);
  if (!id || id.startsWith('Tests run:')) return undefined;
  if (line.includes('●')) return `${file} > ${id}`;
  const later = (form: RegExp, reach: number): string | undefined =>
    form.exec(lines.slice(at + 1, at + reach).find((other) => form.test(other)) ?? '')?.[1];
  // Go names the package after its tests, and Node the file.
  const home = line.includes('--- FAIL') ? later(/^FAIL\t(\S+)/, 5_000) : later(/^\s*location: '(.+):\d+:\d+'/, 6);
  return home ? `${home} > ${id}` : id;
}

function diagnosticAt(line: string, next: string, file: string, inTest: boolean): Diagnostic | undefined {
  const place = inTest && !/^error/.test(line) ? undefined : ARROW.exec(next)?.groups;
  const groups = place
    ? { ...place, message: line }
    : [...(inTest ? COMPILED : PLACED), LISTED].map((form) => form.exec(line)?.groups).find(Boolean);
  if (!groups || ARROW.test(line)) return undefined;
  const { path = file, line: number = '0', message = '' }: Partial<Record<string, string>> = groups;
  if (/^(note|help)\b/.test(message) || /^thread '|^\s*(at|❯) |^\W*\w+Warning: /.test(line)) return undefined;
  // Biome's heading holds only the rule.
  const isHeading = message.includes('━') || line.endsWith('━');
  return {
    kind: 'diagnostic',
    path: plainPath(path),
    line: Number(number),
    rule: RULE.exec(message)?.[0] ?? '',
    message: isHeading ? next.trim() : message,
    warning: isHeading ? /^\s*[!i⚠ℹ] /.test(next) : /^(\w*Warning|warning)\b/.test(message),
    // A line from a list is no use without its file.
    lines: LISTED.test(line) ? [file] : [],
  };
}

export function plainPath(path: string): string {
  return path.replaceAll('\\', '/').replace(/^(\.\/)+/, '');
}
