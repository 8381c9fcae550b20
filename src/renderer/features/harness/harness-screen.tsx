import './harness.css';
import { FolderOpen } from 'lucide-react';
import type { ReactNode } from 'react';
import { useRequest } from '../../connection/index.ts';
import { Button, Empty, ErrorNote, Loading, Screen } from '../../kit/index.ts';
import { FolderSelect, useGrantInHand } from '../grants/folder-in-hand.tsx';
import { askForGrant } from '../grants/grant-dialog.tsx';
import { HooksSection } from '../hooks/hooks-section.tsx';
import { Coverage } from './coverage.tsx';
import { DrillSection } from './drill-section.tsx';
import { HealthSection } from './health-section.tsx';
import { LessonsSection } from './lessons-section.tsx';
import { SensorsSection } from './sensors-section.tsx';

export function HarnessScreen(): ReactNode {
  const grant = useGrantInHand();
  return (
    <Screen title="Harness" actions={<FolderSelect />}>
      {grant === undefined && <Loading />}
      {grant === null && (
        <Empty
          icon={FolderOpen}
          title="No folder yet"
          action={<Button onClick={() => askForGrant()}>Grant a folder</Button>}
        >
          A granted folder’s guides and sensors are shown here.
        </Empty>
      )}
      {grant && <FolderHarness key={grant.folder} folder={grant.folder} />}
    </Screen>
  );
}

function FolderHarness({ folder }: { folder: string }): ReactNode {
  const { data: view, error } = useRequest('harness/get', { folder }, 'harness');
  if (!view) return error ? <ErrorNote error={error} /> : <Loading />;
  return (
    <>
      <Coverage folder={folder} view={view} />
      <LessonsSection folder={folder} view={view} />
      <SensorsSection folder={folder} view={view} />
      <DrillSection folder={folder} view={view} />
      <HealthSection folder={folder} view={view} />
      <HooksSection folder={folder} />
    </>
  );
}
