import { Folder, FolderPlus } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Grant } from '../../../protocol/files.ts';
import { call, useRequest } from '../../connection/index.ts';
import { attempt, Button, baseName, type Column, Empty, ErrorNote, Section, Select, Table } from '../../kit/index.ts';
import { ACCESS_LEVELS, askForGrant } from './grant-dialog.tsx';

const COLUMNS: Column<Grant>[] = [
  {
    title: 'Folder',
    cell: ({ folder }) => (
      <>
        <strong>{baseName(folder)}</strong>
        <p className="verbatim small muted">{folder}</p>
      </>
    ),
  },
  {
    title: 'Access',
    cell: ({ folder, access }) => (
      <Select
        label={`Access to ${baseName(folder)}`}
        value={access}
        options={ACCESS_LEVELS}
        onChange={(level) => attempt(call('grant/set', { folder, access: level }))}
      />
    ),
  },
  {
    title: 'Revoke',
    hideTitle: true,
    end: true,
    cell: ({ folder }) => (
      <Button
        variant="danger"
        aria-label={`Revoke ${baseName(folder)}`}
        onClick={() => attempt(call('grant/revoke', { folder }))}
      >
        Revoke
      </Button>
    ),
  },
];

export function GrantsSection(): ReactNode {
  const { data: grants, error } = useRequest('grant/list', {});
  return (
    <Section
      title="Granted folders"
      description="Junior reaches nothing outside these. Revoking a folder keeps its chats and files."
      actions={
        <Button icon={FolderPlus} onClick={() => askForGrant()}>
          Grant a folder
        </Button>
      }
    >
      <ErrorNote error={error} />
      {grants?.length === 0 && (
        <Empty icon={Folder} title="No folders yet">
          Grant a project’s folder, and Junior can work in it.
        </Empty>
      )}
      {grants && grants.length > 0 && (
        <Table label="Granted folders" rows={grants} columns={COLUMNS} rowKey={({ folder }) => folder} />
      )}
    </Section>
  );
}
