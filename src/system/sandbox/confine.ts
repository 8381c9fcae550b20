/** Runs one command in the operating system's sandbox. */
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { unlessFailed } from '../../protocol/problem.ts';
import { entriesOf } from '../files.ts';
import { posixShell } from '../processes/program.ts';
import { type Ran, type RunOptions, runProcess } from '../processes/run.ts';
import type { Witness } from '../processes/witness.ts';
import { filesystemFor } from './access.ts';
import { packed, UNPACK } from './environment.ts';
import { hindrancesOf } from './hindrances.ts';
import { type HostRules, openHostList } from './hosts.ts';
import { mountArguments, read } from './mounts.ts';
import { holdReservedNames } from './placeholders.ts';
import { type Plan, planFor, type Site, type Terms } from './plan.ts';
import { watchForPlants } from './planted.ts';
import { DIAL_BACK, PROXY_PORT, portsMissed, portsNamedIn, portsToRelay, relayIn } from './ports.ts';
import { openDoor } from './proxy.ts';
import { publishPorts } from './publish.ts';
import type { Runtime } from './runtime.ts';

export type Confining = Pick<RunOptions, 'seconds' | 'signal' | 'onOutput' | 'talk' | 'keep'> &
  Terms & {
    hosts?: string[];
    /** Holds a connection to a blocked host or local port until it is answered. The time limit waits too. */
    ask?(host: string): Promise<boolean>;
    /** Opens the ports that the command listens on to this machine, and is told of each. */
    onPort?(port: number): void;
    /** Sees what the command writes, where the system allows that. */
    witness?: Witness;
    witnessLog?: string;
    /** The user's rules as they are now. A host that they cease to open is closed while the command runs. */
    hostRules?: HostRules;
  };

export type Confined = Ran & {
  /** What the sandbox refused: a host, `localhost:port`, an absolute outside folder, or `read:` and a hidden path. */
  blocked: string[];
  /** A sentence on each way in which the sandbox stood in the command's way. */
  hindrances: string[];
  /** What became of the writes of a `discard` command. */
  writes?: 'discarded' | 'refused';
};

const LINUX = process.platform === 'linux';
const MOST_NAMED = 5;
const RULES_MS = 500;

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

/** Something that was to be mounted went away meanwhile, or the last command's overlay is still being taken down. */
const NOT_STARTED = /^bwrap: Can't (create|mkdir|find source|bind mount|make overlay|open)[^\n]*\n$/;
/** Java announces the agent that points it at the proxy. */
const JAVA_NOTICE = /Picked up JAVA_TOOL_OPTIONS: .*srt-proxy-agent\.jar.*\n/g;

export async function runConfined(
  runtime: Runtime,
  site: Site,
  command: string,
  options: Confining,
): Promise<Confined> {
  const ran = await attempt(runtime, site, command, options);
  const last =
    ran.exitCode === 1 && NOT_STARTED.test(ran.output) ? await attempt(runtime, site, command, options) : ran;
  if (last.exitCode === 1 && NOT_STARTED.test(last.output))
    last.hindrances = ['The sandbox could not start, so the command did not run.'];
  return last;
}

async function attempt(runtime: Runtime, site: Site, command: string, options: Confining): Promise<Confined> {
  const undo: (() => void)[] = [];
  const planted: string[] = [];
  let plan: Plan;
  let result: Confined;
  try {
    const { discard, witness, witnessLog, onPort, onOutput } = options;
    // Nothing in a copy runs until the user applies it.
    const watched = !discard && site.root === site.origin;
    const holding = { startsRepository: /\bgit +init\b/.test(command), foldersOnly: Boolean(onPort && witness) };
    if (!discard) undo.push(holdReservedNames(site.root, holding));
    plan = await planFor(site, command, { ...options, unwitnessed: watched && !witness }, onPort !== undefined);
    undo.push(plan.release);
    const onFound = (paths: string[]): void =>
      onPort ? onOutput?.(`\n[${plantedNote(paths)}]\n`) : void planted.push(...paths);
    const [frozen, hidden] = [plan.access.frozen, plan.access.hidden.map(({ path }) => path)];
    if (watched)
      undo.push(
        watchForPlants({ root: site.root, home: site.home, frozen, hidden, witness, log: witnessLog, onFound }),
      );
    result = await runPlanned(runtime, site, plan, command, options, undo);
  } finally {
    for (const step of undo.reverse()) step();
  }
  const refused = options.witness?.refused() ?? [];
  const notes = [
    ...(planted.length > 0 ? [plantedNote(planted)] : []),
    ...(refused.length > 0 ? [refusedNote(refused)] : []),
  ];
  return { ...result, hindrances: [...result.hindrances, ...notes, ...privateFilesNote(plan, command)] };
}

async function runPlanned(
  runtime: Runtime,
  site: Site,
  plan: Plan,
  command: string,
  options: Confining,
  undo: (() => void)[],
): Promise<Confined> {
  const { hosts = [], ask, hostRules, onPort, seconds, signal, onOutput, talk, keep } = options;
  const serving = onPort && LINUX;
  // A port that is only named is relayed too, so that its connection can be held.
  const relayed = portsToRelay([...hosts, ...(ask ? portsNamedIn(command) : [])]);
  const script = [
    // The library would send private addresses past the proxy, where they could be neither allowed nor reported.
    'export NO_PROXY=localhost,127.0.0.1,::1 no_proxy=localhost,127.0.0.1,::1',
    ...(serving ? DIAL_BACK : talk ? [] : ['exec </dev/null']),
    ...relayIn(relayed),
    // The command travels in a variable, because each of the wrapper's layers would quote it again.
    '_line=$JUNIOR_COMMAND; unset JUNIOR_COMMAND',
    // The library's own options point Java at the proxy, and go before the user's.
    '_java=$JAVA_TOOL_OPTIONS; unset JAVA_TOOL_OPTIONS',
    `start() { ${UNPACK}; export JAVA_TOOL_OPTIONS="$_java $JAVA_TOOL_OPTIONS"; exec ${posixShell()} -c "$_line"; }`,
    ...(LINUX ? THROUGH_PIPES : ['start']),
  ].join('\n');

  const wrapped = await runtime.wrap(script, LINUX ? undefined : filesystemFor(plan.access), plan.scratch);
  undo.push(wrapped.done);
  const list = openHostList(
    hosts,
    wrapped.allow,
    ask,
    hostRules && { ...hostRules, onClosed: (isOpen) => door.cut(isOpen) },
  );
  const socket = wrapped.socket && join(site.sealed, `${randomBytes(4).toString('hex')}.sock`);
  const door = await openDoor(socket, wrapped.upstream, list.admit);
  // Another process may change the rules. Where they cannot be read just now, the next look does it.
  const following = setInterval(() => unlessFailed(list.follow), RULES_MS);
  undo.push(door.close, () => clearInterval(following));
  const proxy = `http://localhost:${door.port ?? PROXY_PORT}`;
  const env = {
    ...plan.env,
    ...Object.fromEntries(['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy'].map((name) => [name, proxy])),
  };
  const mounts =
    socket && wrapped.socket
      ? [
          ...mountArguments([...plan.mounts, ...wrapped.files.map((file) => read(file)), read(wrapped.socket, socket)]),
          '--chdir',
          plan.cwd,
        ]
      : [];

  const ran = await runProcess({
    seconds,
    signal,
    onOutput,
    talk,
    keep,
    heldMs: list.heldMs,
    command: [...(options.witness?.argv ?? []), ...wrapped.argv, ...mounts],
    cwd: options.cwd ?? site.root,
    env: { ...packed(env), PWD: plan.cwd, SHLVL: '1', JUNIOR_COMMAND: command },
    onStart(leader, input) {
      if (!serving) return void input.end();
      const allow = (meeting: number): void => list.add(`localhost:${meeting}`);
      undo.push(publishPorts({ leader, input, relayed, allow, onPort, log: (text) => onOutput?.(text) }));
    },
  });
  const [stdout = '', stderr = '', output = ''] = [ran.stdout, ran.stderr, ran.output].map((text) =>
    text.replace(JAVA_NOTICE, ''),
  );
  const refused = list.blocked([
    ...wrapped.refused(),
    ...portsMissed(command, output).map((port) => `localhost:${port}`),
  ]);
  const { targets, hindrances } = hindrancesOf(site, plan, {
    command,
    output,
    failed: ran.exitCode !== 0,
    hosts: refused,
  });
  return {
    ...ran,
    stdout,
    stderr,
    output,
    blocked: [...refused, ...targets],
    hindrances,
    ...(plan.writes && { writes: plan.writes }),
  };
}

const named = (paths: string[]): string =>
  paths.slice(0, MOST_NAMED).join(', ') + (paths.length > MOST_NAMED ? ' and more' : '');

function plantedNote(paths: string[]): string {
  return `A command cannot write files that make something run, so they were set aside: ${named(paths)}. To keep one, use a file tool, which asks the user.`;
}

function refusedNote(paths: string[]): string {
  return `The sandbox refused a write into ${named(paths)}: too large to keep a copy of. Run it again as a command, which asks the user.`;
}

/** Once for each place: else the model could tell the user of a file that they will never find. */
function privateFilesNote({ temp, writes }: Plan, command: string): string[] {
  const made = ({ name }: { name: string }): boolean => !temp.shown.has(name) && command.includes(`/tmp/${name}`);
  if (temp.explained || writes || !command.includes('/tmp/') || !entriesOf(temp.folder).some(made)) return [];
  temp.explained = true;
  return ["This /tmp is the sandbox's own. Later commands see it; the user does not, and it is not kept."];
}
