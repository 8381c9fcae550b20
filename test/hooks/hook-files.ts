/** The text of a hook file with one handler for each event. A string stands for a handler with that command. */
export function hookFile(events: Record<string, string | Record<string, unknown>>) {
  const groups = Object.entries(events).map(([event, given]) => {
    const { matcher, ...handler } = typeof given === 'string' ? { command: given } : given;
    return [event, [{ matcher, hooks: [{ type: 'command', ...handler }] }]];
  });
  return JSON.stringify({ hooks: Object.fromEntries(groups) }, null, 2);
}

export const CODEX = '.codex/hooks.json';
export const CLAUDE = '.claude/settings.json';

/** A command that prints this JSON. */
export const prints = (output: unknown) => `echo '${JSON.stringify(output)}'`;
