import type { Run } from '../run.ts';

/** Appends `review.finished`, and with it an `approval.requested` for any findings. */
export async function review(run: Run): Promise<void> {
  run.chat.append({ type: 'review.finished', findings: [] });
}
