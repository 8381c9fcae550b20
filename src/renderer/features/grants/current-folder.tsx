import type { ReactNode } from 'react';
import type { Grant } from '../../../protocol/files.ts';
import { useRequest } from '../../connection/index.ts';
import { baseName, Select } from '../../kit/index.ts';
import { useNavigation } from '../../state/navigation.ts';

/** The grant last picked or chatted in, or else the newest. Undefined while the grants load. */
export function useCurrentGrant(): Grant | null | undefined {
  const folder = useNavigation((state) => state.folder);
  const grants = useRequest('grant/list', {}).data;
  return grants && (grants.find((grant) => grant.folder === folder) ?? grants.at(-1) ?? null);
}

/** Picks the current grant. */
export function FolderSelect(): ReactNode {
  const grants = useRequest('grant/list', {}).data ?? [];
  const grant = useCurrentGrant();
  if (!grant) return null;
  const options = grants.map(({ folder }) => ({ value: folder, label: baseName(folder) }));
  return (
    <Select
      label="Folder"
      value={grant.folder}
      options={options}
      onChange={(folder) => useNavigation.setState({ folder })}
    />
  );
}
