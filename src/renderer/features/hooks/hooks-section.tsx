import type { ReactNode } from 'react';
import { TRUST_WARNING } from '../../../protocol/hooks.ts';
import { Section } from '../../kit/index.ts';
import { HookListing } from './hook-list.tsx';

/** A section of the Harness screen. */
export function HooksSection({ folder }: { folder: string }): ReactNode {
  return (
    <Section title="Hooks" description={TRUST_WARNING}>
      <HookListing folder={folder} />
    </Section>
  );
}
