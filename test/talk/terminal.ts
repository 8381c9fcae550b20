import { execFileSync, spawn } from 'node:child_process';
import { join } from 'node:path';
import xterm from '@xterm/headless';
import { quote } from 'shell-quote';
import { expect, onTestFinished } from 'vitest';
import which from 'which';
import { BIN, type commandLine } from '../support/cli.ts';
import { read, scratch } from '../support/folders.ts';

export const noTerminal = process.platform !== 'linux' || !which.sync('script', { nothrow: true });
export const KEYS = {
  enter: '\r',
  escape: '\x1b',
  up: '\x1b[A',
  down: '\x1b[B',
  tab: '\t',
  line: '\n',
  ctrlC: '\x03',
  ctrlD: '\x04',
};

/** `junior talk` in a pseudo-terminal, between two commands of a shell, on the screen of VS Code's terminal. */
export async function talking(
  { home, userHome }: ReturnType<typeof commandLine>,
  folder: string,
  args: string[],
  env = {},
) {
  const notes = scratch();
  const screen = new xterm.Terminal({ cols: 80, rows: 20, scrollback: 5_000, allowProposedApi: true });
  const junior = quote([
    'sh',
    '-c',
    `echo $$ >${join(notes, 'pid')}; exec "$@"`,
    'sh',
    process.execPath,
    BIN,
    'talk',
    ...args,
  ]);
  const line = `stty cols 80 rows 20; tty >${join(notes, 'tty')}; echo earlier output; was=$(stty -g); ${junior}; echo "exit $?, $([ "$was" = "$(stty -g)" ] && echo restored)"`;
  const { NO_COLOR: _, FORCE_COLOR: __, CI: ___, ...inherited } = process.env;
  const child = spawn('script', ['-qec', line, '/dev/null'], {
    cwd: folder,
    env: { ...inherited, JUNIOR_HOME: home, HOME: userHome, SHELL: '/bin/sh', TERM: 'xterm-256color', ...env },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let raw = '';
  child.stdout.setEncoding('utf8').on('data', (piece) => {
    raw += piece;
    screen.write(piece);
  });
  child.stdin.on('error', () => {});
  screen.onData((answer) => child.stdin.write(answer));

  /** The scrollback and the screen. */
  function text() {
    const { active } = screen.buffer;
    const rows = Array.from({ length: active.length }, (_, at) => active.getLine(at));
    return rows
      .map((row) => `${row.isWrapped ? '' : '\n'}${row.translateToString(true)}`)
      .join('')
      .trim();
  }
  const see = (wanted: string | RegExp) => expect.poll(text, { interval: 20 }).toMatch(wanted);
  const type = (keys: string) => void child.stdin.write(keys);
  const paste = (pasted: string) => type(`\x1b[200~${pasted}\x1b[201~`);
  await see('/help lists');
  return {
    screen,
    text,
    see,
    type,
    paste,
    raw: () => raw,
    pid: () => Number(read(notes, 'pid')),
    send(words: string) {
      paste(words);
      type(KEYS.enter);
    },
    resize(cols: number, rows: number) {
      screen.resize(cols, rows);
      execFileSync('stty', ['-F', read(notes, 'tty').trim(), 'cols', String(cols), 'rows', String(rows)]);
    },
  };
}
