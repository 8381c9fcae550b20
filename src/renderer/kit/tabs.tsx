import './controls.css';
import { Tabs as RadixTabs } from 'radix-ui';
import type { ReactNode } from 'react';

type TabsProps<Value> = {
  label: string;
  value: Value;
  tabs: readonly { value: Value; label: string }[];
  onChange(value: NoInfer<Value>): void;
  /** What shares the bar with the tabs. */
  before?: ReactNode;
  after?: ReactNode;
  /** The content of the chosen tab. */
  children: ReactNode;
};

export function Tabs<Value extends string>({
  label,
  value,
  tabs,
  onChange,
  before,
  after,
  children,
}: TabsProps<Value>): ReactNode {
  return (
    <RadixTabs.Root className="tabs" value={value} onValueChange={(chosen) => onChange(chosen as Value)}>
      <div className="tab-bar row">
        {before}
        <RadixTabs.List className="tab-list" aria-label={label}>
          {tabs.map((tab) => (
            <RadixTabs.Trigger key={tab.value} className="tab" value={tab.value}>
              {tab.label}
            </RadixTabs.Trigger>
          ))}
        </RadixTabs.List>
        {after}
      </div>
      <RadixTabs.Content key={value} className="tab-panel" value={value}>
        {children}
      </RadixTabs.Content>
    </RadixTabs.Root>
  );
}
