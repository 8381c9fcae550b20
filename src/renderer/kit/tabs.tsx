import './controls.css';
import { Tabs as RadixTabs } from 'radix-ui';
import type { ReactNode } from 'react';

type TabsProps<Value> = {
  label: string;
  value: Value;
  tabs: readonly { value: Value; label: string }[];
  onChange(value: Value): void;
  /** The content of the chosen tab. */
  children: ReactNode;
};

export function Tabs<Value extends string>({ label, value, tabs, onChange, children }: TabsProps<Value>): ReactNode {
  return (
    <RadixTabs.Root className="tabs" value={value} onValueChange={(chosen) => onChange(chosen as Value)}>
      <RadixTabs.List className="tab-list" aria-label={label}>
        {tabs.map((tab) => (
          <RadixTabs.Trigger key={tab.value} className="tab" value={tab.value}>
            {tab.label}
          </RadixTabs.Trigger>
        ))}
      </RadixTabs.List>
      <RadixTabs.Content key={value} className="tab-panel" value={value}>
        {children}
      </RadixTabs.Content>
    </RadixTabs.Root>
  );
}
