/**
 * The terminal. What is finished is printed once, and is then the terminal's own scrollback. Only the foot is redrawn:
 * the reply that is being written, the question, the editor and the status line.
 */
import { Editor, ProcessTerminal, TuiMainScreen, truncateToWidth, wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { EDITOR, markdownLines } from './styles.ts';

/** `reply` is Markdown. The rest has its colours already. */
export type Foot = { reply: string; above: string[]; status: string };

export type Screen = {
  editor: Editor;
  width(): number;
  print(text: string): void;
  redraw(): void;
  /** True keeps the key from the editor. */
  onKey(listener: (key: string) => boolean): void;
  close(): Promise<void>;
};

/** Only the end of a reply fits above the editor, and laying out all of a long one for each token would be slow. */
const LAID_OUT_CHARS = 6_000;
const RULE = '─'.repeat(3);

/** A terminal that is made narrower wraps a rule of its whole width, and the foot can then no longer be found. */
class ShortRuledEditor extends Editor {
  protected override renderTopBorder(_: number, hidden: number): string {
    return this.borderColor(hidden > 0 ? `${RULE} ↑ ${hidden}` : RULE);
  }
  protected override renderBottomBorder(_: number, hidden: number): string {
    return this.borderColor(hidden > 0 ? `${RULE} ↓ ${hidden}` : RULE);
  }
}

/** The end of a reply, which starts inside a code block if it was cut in one. */
function endOf(reply: string): string {
  const cut = reply.length > LAID_OUT_CHARS ? reply.indexOf('\n', reply.length - LAID_OUT_CHARS) + 1 : 0;
  const fences = reply.slice(0, cut).match(/^```/gm)?.length ?? 0;
  return `${fences % 2 === 1 ? '```\n' : ''}${reply.slice(cut)}`;
}

export function openScreen(foot: () => Foot): Screen {
  const terminal = new ProcessTerminal();
  const tui = new TuiMainScreen(terminal, true);
  const editor = new ShortRuledEditor(tui, EDITOR);
  const untouched = tui.captureRenderState();
  let isOpen = true;

  tui.addChild({
    invalidate: () => editor.invalidate(),
    render(width) {
      const { reply, above, status } = foot();
      const lines = [
        ...(reply ? markdownLines(endOf(reply), width) : []),
        ...above.flatMap((line) => wrapTextWithAnsi(line, width)),
        ...editor.render(width).map((line) => line.trimEnd()),
        status,
      ];
      // To change a line that has left the screen, the library would clear the scrollback.
      return lines.slice(-Math.max(1, terminal.rows - 1)).map((line) => truncateToWidth(line, width, '…'));
    },
  });

  /** Takes the foot away. The library then draws it anew at the cursor. */
  function erase(): void {
    const { hardwareCursorRow: row } = tui.captureRenderState();
    terminal.write(`\r${row > 0 ? `\x1b[${row}A` : ''}\x1b[J`);
    tui.restoreRenderState(untouched);
  }

  // Before the library's own listener, which would clear the scrollback too.
  process.stdout.on('resize', erase);
  tui.setFocus(editor);
  tui.start();

  return {
    editor,
    width: () => terminal.columns,
    redraw: () => tui.requestRender(),
    onKey: (listener) => void tui.addInputListener((key) => (listener(key) ? { consume: true } : undefined)),
    print(text) {
      if (isOpen) erase();
      terminal.write(`${text.replaceAll('\n', '\r\n')}\r\n`);
      tui.requestRender();
    },
    async close() {
      isOpen = false;
      process.stdout.off('resize', erase);
      // The release of the last key would otherwise reach the shell.
      await terminal.drainInput(200);
      erase();
      tui.stop();
    },
  };
}
