/** Runs one command in the operating system's sandbox. */

import { posixShell, quote } from '../processes/program.ts';
import { type Ran, type RunOptions, runProcess } from '../processes/run.ts';
import { accessFor, type SandboxFolders } from './access.ts';
import { sandboxEnvironment, splitEnvironment } from './environment.ts';
import { holdReservedNames } from './placeholders.ts';
import { DIAL_BACK, localPortOf, portsMissed, portsToRelay, relayIn } from './ports.ts';
import { publishPorts } from './publish.ts';
import type { Runtime } from './runtime.ts';

export type Confining = Pick<RunOptions, 'seconds' | 'signal' | 'onOutput' | 'env'> & {
  /** Absolute, and inside the root. */
  cwd?: string;
  hosts?: string[];
  /** Outside folders that the user opened. */
  folders?: string[];
  /** Variables that pass although they look secret. */
  variables?: string[];
  /** Absolute paths that are opened despite the guards, and paths that stay read-only within them. */
  access?: { writable: string[]; frozen: string[] };
  /** Nothing that the command writes reaches the project, an opened folder, or anything that later commands run. */
  discard?: boolean;
  /** With `discard`: only writes to the project are thrown away, and not those in these folders of it. */
  spare?: string[];
  /** Holds a connection to a blocked host or local port until it is answered. The time limit waits too. */
  ask?(host: string): Promise<boolean>;
  /** Opens the ports that the command listens on to this machine, and is told of each. */
  onPort?(port: number): void;
};

export type Confined = Ran & {
  /** What the sandbox refused: a host, `localhost:port`, or an absolute outside folder. */
  blocked: string[];
  /** A sentence on each way in which the sandbox caused this failure. */
  hindrances: string[];
  /** What became of the writes of a `discard` command. */
  writes?: 'discarded' | 'refused';
};

/**
 * Node gives a child sockets for its output, and Linux cannot open a socket by name, so `> /dev/stderr` would fail.
 * The command gets real pipes. A background child can hold them open, so the wait for their last bytes is bounded.
 */
const THROUGH_PIPES = [
  'exec 4> >(exec cat); out=$!',
  'exec 5> >(exec cat >&2 4>&-); err=$!',
  '{ (start) >&4 2>&5 4>&- 5>&-; } 2>/dev/null; code=$?',
  'exec 4>&- 5>&-',
  'for _ in {1..100}; do { kill -0 $out || kill -0 $err; } 2>/dev/null || break; sleep 0.01; done',
  'exit $code',
];

export async function runConfined(
  runtime: Runtime,
  folders: SandboxFolders,
  command: string,
  { hosts = [], onPort, cwd = folders.root, ...running }: Confining,
): Promise<Confined> {
  const serving = onPort && process.platform === 'linux';
  const relayed = portsToRelay(hosts);
  const { outer, restore } = splitEnvironment(
    sandboxEnvironment(process.env, folders.caches, running.variables),
    running.env ?? {},
  );
  const script = [
    // The library would send private addresses past the proxy, where they could be neither allowed nor reported.
    `export TMPDIR=${quote(folders.scratch)} NO_PROXY=localhost,127.0.0.1,::1 no_proxy=localhost,127.0.0.1,::1`,
    ...(serving ? DIAL_BACK : ['exec </dev/null']),
    ...relayIn(relayed),
    // The command travels in a variable, because each of the wrapper's layers would quote it again.
    'line=$JUNIOR_COMMAND; unset JUNIOR_COMMAND',
    `start() { ${restore}exec ${posixShell()} -c "$line"; }`,
    ...(process.platform === 'linux' ? THROUGH_PIPES : ['start']),
  ].join('\n');
  const allowed = hosts.map(plainHost);

  const undo = [holdReservedNames(folders.root)];
  try {
    const wrapped = await runtime.wrap(script, accessFor(folders, running));
    undo.push(wrapped.done);
    wrapped.allow(allowed.flatMap(spellings));

    const ran = await runProcess({
      ...running,
      command: wrapped.argv,
      cwd,
      env: { ...outer, PWD: cwd, JUNIOR_COMMAND: command },
      onStart(leader, input) {
        if (!serving) return void input.end();
        const allow = (meeting: number): void => {
          allowed.push(`localhost:${meeting}`);
          wrapped.allow(allowed.flatMap(spellings));
        };
        undo.push(publishPorts({ leader, input, relayed, allow, onPort, log: (text) => running.onOutput?.(text) }));
      },
    });
    const remote = wrapped.refused().map((host) => (localPortOf(host) ? plainHost(host) : host.replace(/:\d+$/, '')));
    const local = portsMissed(command, ran.output).map((port) => `localhost:${port}`);
    const blocked = [...new Set([...remote, ...local])].filter((host) => !allowed.includes(host));
    const hindrances =
      blocked.length > 0 ? [`The sandbox blocked ${blocked.join(', ')}. Only the user can allow it.`] : [];
    return { ...ran, blocked, hindrances, ...(running.discard && { writes: 'refused' }) };
  } finally {
    for (const step of undo.reverse()) step();
  }
}

function spellings(host: string): string[] {
  const port = localPortOf(host);
  return port === undefined ? [host] : [`localhost:${port}`, `127.0.0.1:${port}`, `[::1]:${port}`];
}

function plainHost(host: string): string {
  return spellings(host)[0] ?? host;
}
