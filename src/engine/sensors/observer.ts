import type { Observer } from '../observer.ts';

export const sensorObserver: Observer = {};
