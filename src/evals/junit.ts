import { type CaseResult, type Figures, faultsOf, type RunReport, roundResultText } from '../protocol/evals.ts';

/** XML 1.0 has no way at all to write most control characters, or half a surrogate pair. */
function escaped(value: string | number): string {
  return String(value)
    .replace(/[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, '\ufffd')
    .replace(/[<>&"]/g, (char) => `&#${char.charCodeAt(0)};`);
}

function tag(name: string, attributes: Record<string, string | number>, inside?: string): string {
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(value)}"`);
  return `<${name}${pairs.join('')}${inside ? `>${inside}</${name}>` : '/>'}`;
}

const secondsOf = (cases: CaseResult[]): string =>
  (cases.flatMap(({ rounds }) => rounds).reduce((sum, { ms }) => sum + ms, 0) / 1000).toFixed(3);

function resultFacts({ results, falseSuccesses, perFinished }: Figures): Record<string, string | number> {
  if (falseSuccesses === null) return {};
  return {
    ...Object.fromEntries(results.map(({ result, rounds }) => [`result.${result ?? 'none'}`, rounds])),
    falseSuccesses,
    ...(perFinished && {
      secondsPerFinished: (perFinished.ms / 1000).toFixed(3),
      tokensPerFinished: Math.round(perFinished.tokens),
    }),
  };
}

/** One test for each case. */
export function junitOf(report: RunReport): string {
  const { cases } = report;
  const counts = {
    name: 'junior eval',
    tests: cases.length,
    failures: cases.filter(({ verdict }) => verdict === 'failed').length,
    errors: cases.filter(({ verdict }) => verdict === 'undecided').length,
    time: secondsOf(cases),
  };
  const facts = {
    run: report.id,
    model: report.model?.name ?? 'none',
    prompts: report.wording,
    ...resultFacts(report.figures),
  };
  const properties = Object.entries(facts).map(([name, value]) => tag('property', { name, value }));
  const lines = [tag('properties', {}, properties.join('')), ...cases.map((one) => testOf(one, report.threshold))];
  const suite = tag('testsuite', counts, `\n${lines.join('\n')}\n`);
  return `<?xml version="1.0" encoding="UTF-8"?>\n${tag('testsuites', counts, `\n${suite}\n`)}\n`;
}

function testOf(one: CaseResult, threshold: number): string {
  const message = `${one.passed} of ${one.wanted} rounds passed; the threshold is ${threshold}`;
  const faults = one.rounds.flatMap((round) => {
    const result = roundResultText(round);
    return faultsOf(round).map((fault) => `round ${round.round}${result ? ` (${result})` : ''}: ${fault}`);
  });
  const fault = tag(one.verdict === 'failed' ? 'failure' : 'error', { message }, escaped(faults.join('\n')));
  const attributes = { name: one.name, classname: one.level, file: one.file, time: secondsOf([one]) };
  return tag('testcase', attributes, one.verdict === 'passed' ? undefined : fault);
}
