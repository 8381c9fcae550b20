export { listFiles } from './list.ts';
export { search } from './search.ts';
