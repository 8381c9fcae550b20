/**
 * On Linux a sandboxed command has a loopback of its own, and its only way out is the sandbox's proxy. These relays
 * carry an allowed local port in, and a background job's ports out.
 */
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { textIn } from '../files.ts';
import { straysOf } from '../processes/table.ts';

/** Where the proxy listens inside the sandbox, for HTTP and for SOCKS. */
export const PROXY_PORT = 3128;
const PROXY_PORTS = [PROXY_PORT, 1080];
const LOCAL = /^(?:localhost|127\.0\.0\.1|\[?::1\]?):(\d{1,5})$/i;

export function localPortOf(host: string): number | undefined {
  const port = LOCAL.exec(host)?.[1];
  return port === undefined ? undefined : Number(port);
}

/** The TCP ports that are listened on in a process's network. Empty where there is no `/proc`. */
function listeningPorts(pid: number | 'self'): number[] {
  const tables = textIn(`/proc/${pid}/net/tcp`) + textIn(`/proc/${pid}/net/tcp6`);
  const ports = tables.matchAll(/:([0-9A-F]{4}) 0+:0000 0A /g);
  return [...new Set(ports.map(([, hex = '']) => Number.parseInt(hex, 16)))];
}

/** The ports that a sandboxed tree listens on. */
export function portsServedBy(leader: number, relayed: number[]): number[] {
  const inside = straysOf(leader).at(-1);
  const taken = [...PROXY_PORTS, ...relayed];
  return inside === undefined ? [] : listeningPorts(inside).filter((port) => !taken.includes(port));
}

/** Those of `hosts` that are local ports with a server behind them. The others stay free for the command's own use. */
export function portsToRelay(hosts: string[]): number[] {
  const wanted = hosts.flatMap((host) => localPortOf(host) ?? []).filter((port) => !PROXY_PORTS.includes(port));
  return wanted.length === 0 ? [] : listeningPorts('self').filter((port) => wanted.includes(port));
}

/** A refused local connection never meets the proxy, so it is told by its message and by a server being there. */
export function portsMissed(command: string, output: string): number[] {
  if (!/refused|(failed to|n[o']t|unable to) connect/i.test(output)) return [];
  return portsToRelay(portsNamedIn(`${command}\n${output}`));
}

/** As `localhost:port`. */
export function portsNamedIn(text: string): string[] {
  const mentions = text.matchAll(/(?:(?:localhost|127\.0\.0\.1|::1)\W{1,3}|port\W{1,2}|\s-p ?)(\d{2,5})\b/gi);
  return [...mentions].map(([, port]) => `localhost:${port}`);
}

function throughProxy(port: number | string): string {
  return `"PROXY:127.0.0.1:localhost:${port},proxyport=${PROXY_PORT}"`;
}

/** Shell lines that make this machine's `ports` answer inside the sandbox. */
export function relayIn(ports: number[]): string[] {
  return ports.flatMap((port) => {
    const hex = port.toString(16).toUpperCase().padStart(4, '0');
    return [
      `(socat TCP4-LISTEN:${port},fork,reuseaddr ${throughProxy(port)} >/dev/null 2>&1 &)`,
      `for _ in $(seq 200); do grep -q ':${hex} 0*:0000 0A' /proc/net/tcp && break; sleep 0.01; done`,
    ];
  });
}

/** Shell lines that read "served port, meeting port" from the input, and join the two. `relayOut` writes those. */
export const DIAL_BACK = [
  'exec 3<&0 </dev/null',
  '( (while read -r served meeting <&3; do',
  `  { socat "TCP4:127.0.0.1:$served" ${throughProxy('$meeting')} ||`,
  `    socat "TCP6:[::1]:$served" ${throughProxy('$meeting')}; } &`,
  'done) >/dev/null 2>&1 & )',
  'exec 3<&-',
];

export type Relay = { meeting: number; close(): void };

/** Listens on this machine's `port`. For each visitor, `dial` must have the sandbox connect to the meeting port. */
export async function relayOut(port: number, dial: (meeting: number) => void): Promise<Relay> {
  const sockets = new Set<Socket>();
  const waiting: Socket[] = [];
  const track = (socket: Socket): Socket => {
    sockets.add(socket);
    return socket.on('error', () => socket.destroy()).on('close', () => sockets.delete(socket));
  };
  const back = createServer({ allowHalfOpen: true }, (inner) => {
    const visitor = waiting.shift();
    track(inner);
    if (!visitor || visitor.destroyed) return void inner.destroy();
    visitor.on('error', () => inner.destroy()).pipe(inner);
    inner.on('error', () => visitor.destroy()).pipe(visitor);
  });
  const meeting = await listen(back, 0);
  const front = createServer({ allowHalfOpen: true }, (visitor) => {
    waiting.push(track(visitor));
    dial(meeting);
  });
  const close = (): void => {
    front.close();
    back.close();
    for (const socket of sockets) socket.destroy();
  };
  await listen(front, port).catch((error) => {
    close();
    throw error;
  });
  return { meeting, close };
}

async function listen(server: Server, port: number): Promise<number> {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}
