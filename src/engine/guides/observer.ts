import type { Observer } from '../observer.ts';

export const guideObserver: Observer = {};
