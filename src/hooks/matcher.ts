export type Dialect = 'codex' | 'claude';

const EXACT: Record<Dialect, RegExp> = { codex: /^[\w|]+$/, claude: /^[\w|, -]+$/ };

/** A test of one name; undefined when the matcher is neither a list of names nor a regular expression. */
export function compileMatcher(matcher: string, dialect: Dialect): ((name: string) => boolean) | undefined {
  if (matcher === '' || matcher === '*') return () => true;
  if (EXACT[dialect].test(matcher)) {
    const names = matcher.split(/[|,]/).map((name) => name.trim());
    return (name) => names.includes(name);
  }
  try {
    // Codex's expressions are Rust's, which set flags inline.
    const caseless = matcher.startsWith('(?i)');
    const pattern = caseless ? new RegExp(matcher.slice(4), 'i') : new RegExp(matcher);
    return (name) => pattern.test(name);
  } catch {
    return undefined;
  }
}

/**
 * Claude Code's `if`, a permission rule such as `Bash(git push *)` or `Edit(src/**)`. It is read generously: a guard
 * that runs once too often does less harm than one that is missed.
 */
export function meetsCondition(condition: string, names: string[], subject: string): boolean {
  const [, tool, pattern] = /^([\w-]+)(?:\((.*)\))?$/s.exec(condition.trim()) ?? [];
  if (!tool) return true;
  if (!names.includes(tool) && !(tool === 'Edit' && names.includes('Write'))) return false;
  let from = 0;
  for (const part of (pattern ?? '').replace(/^\.?\/+/, '').split(/[: ]\*$|\*+\/?/)) {
    const at = subject.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return true;
}
