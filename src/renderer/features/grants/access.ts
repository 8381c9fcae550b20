import type { Access } from '../../../protocol/files.ts';

export const ACCESS_LEVELS: { value: Access; label: string; hint: string }[] = [
  { value: 'read', label: 'Read', hint: 'Junior reads and answers, and changes nothing.' },
  { value: 'sandbox', label: 'Sandbox', hint: 'Junior works on a private copy, and you apply the result.' },
  { value: 'write', label: 'Write', hint: 'Junior edits the folder itself. You can rewind.' },
];
