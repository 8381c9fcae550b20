import type { ReactNode } from 'react';
import { useRequest } from '../../connection/index.ts';
import { baseName, Select } from '../../kit/index.ts';

export function scopeName(folder: string | null | undefined): string {
  return folder ? baseName(folder) : 'All folders';
}

/** Where a rule or a fact holds: one granted folder, or all of them as the empty string. */
export function ScopeSelect({ folder, onChange }: { folder: string; onChange(folder: string): void }): ReactNode {
  const grants = useRequest('grant/list', {}).data ?? [];
  const options = ['', ...grants.map((grant) => grant.folder)].map((value) => ({ value, label: scopeName(value) }));
  return <Select label="Where" value={folder} options={options} onChange={onChange} />;
}
