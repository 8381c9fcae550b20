import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { exchange } from '../model/transport.ts';

export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** `preferred` where it is free, else any. */
export async function freePort(preferred = 0): Promise<number> {
  const listener = createServer().listen(preferred, '127.0.0.1');
  try {
    await once(listener, 'listening');
  } catch (error) {
    if (preferred === 0) throw error;
    return freePort();
  }
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), 'close');
  return port;
}

/** The status of a server's `/health`; undefined while nothing answers. */
export async function healthAt(port: number): Promise<number | undefined> {
  return (await exchange(`http://127.0.0.1:${port}/health`, 10).catch(() => undefined))?.status;
}
