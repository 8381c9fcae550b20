import type { Writable } from 'node:stream';
import { messageOf } from '../../protocol/problem.ts';
import { portsServedBy, type Relay, relayOut } from './ports.ts';

type Publishing = {
  leader: number;
  /** The input of a script that begins with `DIAL_BACK`. */
  input: Writable;
  /** Ports that are relayed in, and so are not the job's own. */
  relayed: number[];
  /** Lets the job reach a meeting port. */
  allow(meeting: number): void;
  onPort(port: number): void;
  log(text: string): void;
};

const FIRST_LOOK_MS = 100;
const SLOWEST_LOOK_MS = 2_000;

/** Opens each port that a sandboxed job starts to listen on to this machine's loopback. Gives the function to stop. */
export function publishPorts({ leader, input, relayed, allow, onPort, log }: Publishing): () => void {
  const relays = new Map<number, Relay | undefined>();
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;

  async function publish(port: number): Promise<void> {
    relays.set(port, undefined);
    try {
      const relay = await relayOut(port, (meeting) => input.write(`${port} ${meeting}\n`));
      if (stopped) return relay.close();
      relays.set(port, relay);
      allow(relay.meeting);
      onPort(port);
    } catch (error) {
      log(`\n[Port ${port} cannot be reached from outside the sandbox: ${messageOf(error)}. Use another port.]\n`);
    }
  }

  function lookIn(ms: number): void {
    timer = setTimeout(() => {
      for (const port of portsServedBy(leader, relayed)) if (!relays.has(port)) void publish(port);
      lookIn(Math.min(ms * 1.2, SLOWEST_LOOK_MS));
    }, ms);
  }

  lookIn(FIRST_LOOK_MS);
  return () => {
    stopped = true;
    clearTimeout(timer);
    for (const relay of relays.values()) relay?.close();
  };
}
