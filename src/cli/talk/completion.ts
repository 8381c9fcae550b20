/** Completes `/command` at the start of a message, and a file or an MCP server's resource after `@`. */
import type { AutocompleteItem, AutocompleteProvider } from '@earendil-works/pi-tui';
import type { App } from '../../app/app.ts';
import { listCommands } from '../../commands/commands.ts';
import { completeFile, completeResource } from '../../commands/mentions.ts';
import { type CommandInfo, commandsLike, mentionText, TYPED_COMMAND, TYPED_MENTION } from '../../protocol/commands.ts';
import { visibleLine } from '../../protocol/visible.ts';

export function completionFor(app: App, folder: string | null, own: CommandInfo[]): AutocompleteProvider {
  async function commands(typed: string): Promise<AutocompleteItem[]> {
    return commandsLike([...(await listCommands(app, folder)), ...own], typed).map(
      ({ name, hint = '', description }) => ({
        value: `/${name}`,
        label: `/${name}`,
        description: visibleLine(`${hint} ${description}`.trim()),
      }),
    );
  }

  async function mentions(typed: string): Promise<AutocompleteItem[]> {
    const files = folder === null ? [] : await completeFile(folder, typed).catch(() => []);
    const named = [...files.map((name) => ({ name, title: '' })), ...completeResource(app, folder, typed)];
    return named.map(({ name, title }) => ({
      value: visibleLine(`@${mentionText(name)}`),
      label: visibleLine(name),
      description: visibleLine(title) || undefined,
    }));
  }

  return {
    async getSuggestions(lines, row, column) {
      const before = lines[row]?.slice(0, column) ?? '';
      const [command, mention] = [row === 0 ? TYPED_COMMAND.exec(before) : null, TYPED_MENTION.exec(before)];
      const items = command ? await commands(command[1] ?? '') : mention ? await mentions(mention[1] ?? '') : [];
      return items.length > 0 ? { items, prefix: (command ?? mention)?.[0] ?? '' } : null;
    },
    applyCompletion(lines, cursorLine, column, { value }, prefix) {
      const line = lines[cursorLine] ?? '';
      const start = `${line.slice(0, column - prefix.length)}${value} `;
      return { lines: lines.with(cursorLine, start + line.slice(column)), cursorLine, cursorCol: start.length };
    },
  };
}
