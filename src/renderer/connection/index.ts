export { useAction, useRequest } from './queries.ts';
export { call, desktop, onNotice, useConnection } from './socket.ts';
