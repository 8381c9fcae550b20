export { call, onNotice, useConnection } from './socket.ts';
export { useAction } from './use-action.ts';
export { useRequest } from './use-request.ts';
