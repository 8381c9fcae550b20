/** Loaded before the engine, to give a forked Node process the `parentPort` of Electron's utility processes. */
import { EventEmitter } from 'node:events';
import type { MessageEvent, ParentPort } from 'electron';

const methods: Pick<ParentPort, 'postMessage'> = { postMessage: (message) => void process.send?.(message) };
const port = Object.assign(new EventEmitter(), methods);

// As in Electron, messages wait for the first listener.
port.once('newListener', () => {
  process.on('message', (data) => port.emit('message', { data, ports: [] } satisfies MessageEvent));
});
process.on('disconnect', () => process.exit(1));
Object.assign(process, { parentPort: port });
