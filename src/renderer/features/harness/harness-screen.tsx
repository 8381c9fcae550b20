import './harness.css';
import { FolderOpen } from 'lucide-react';
import type { ReactNode } from 'react';
import { TRUST_WARNING } from '../../../protocol/hooks.ts';
import { useRequest } from '../../connection/index.ts';
import { Button, Empty, Loading, Screen, Section } from '../../kit/index.ts';
import { FolderSelect, useCurrentGrant } from '../grants/folder-menu.tsx';
import { askForGrant } from '../grants/grant-dialog.tsx';
import { HookListing } from '../hooks/hook-list.tsx';
import { ChecksSection } from './checks-section.tsx';
import { Coverage } from './coverage.tsx';
import { DrillSection, HealthSection } from './job-sections.tsx';
import { LanguageServersSection } from './language-servers.tsx';
import { LessonsSection } from './lessons-section.tsx';

export default function HarnessScreen(): ReactNode {
  const grant = useCurrentGrant();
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
  const { data: view, error } = useRequest('harness/get', { folder });
  if (!view) return <Loading error={error} />;
  return (
    <>
      <Coverage folder={folder} view={view} />
      <LessonsSection folder={folder} view={view} />
      <ChecksSection folder={folder} view={view} />
      <LanguageServersSection folder={folder} />
      <DrillSection folder={folder} view={view} />
      <HealthSection folder={folder} view={view} />
      <Section title="Hooks" description={TRUST_WARNING}>
        <HookListing folder={folder} />
      </Section>
    </>
  );
}
