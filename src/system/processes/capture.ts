import { CUT_MARK } from '../../protocol/tools.ts';

export type Capture = { add(text: string): void; text(): string };

/** Keeps the start and the end of a stream of any length, about `limit` characters in all. */
export function capture(limit: number): Capture {
  const half = Math.floor(limit / 2);
  let head = '';
  let tail = '';
  let dropped = 0;
  const trim = (): void => {
    if (tail.length <= half) return;
    dropped += tail.length - half;
    tail = tail.slice(-half);
  };
  return {
    add(text) {
      const room = half - head.length;
      head += text.slice(0, room);
      tail += text.slice(room);
      if (tail.length > limit) trim();
    },
    text() {
      trim();
      return dropped === 0 ? head + tail : `${head}\n${CUT_MARK} ${dropped} characters]\n${tail}`.toWellFormed();
    },
  };
}
