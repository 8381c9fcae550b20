import type { Desktop } from '../../protocol/desktop.ts';

/** What Electron's preload offers. Absent in a browser. */
export const desktop = (window as { junior?: Desktop }).junior;
