import type { Observer } from '../observer.ts';

export const hookObserver: Observer = {};
