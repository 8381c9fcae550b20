import './overlays.css';
import type { LucideIcon } from 'lucide-react';
import { DropdownMenu } from 'radix-ui';
import type { ReactElement, ReactNode } from 'react';

type MenuProps = { trigger: ReactElement; align?: 'start' | 'end'; children: ReactNode };

/** Items unmount when the menu closes, so one that needs a dialog calls `openDialog`. */
export function Menu({ trigger, align = 'start', children }: MenuProps): ReactNode {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content className="menu framed-large" align={align} sideOffset={4} collisionPadding={8}>
          {children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

type MenuItemProps = { icon?: LucideIcon; danger?: boolean; disabled?: boolean; onSelect(): void; children: ReactNode };

export function MenuItem({ icon: Icon, danger, disabled, onSelect, children }: MenuItemProps): ReactNode {
  return (
    <DropdownMenu.Item className={danger ? 'menu-item bad' : 'menu-item'} disabled={disabled} onSelect={onSelect}>
      {Icon && <Icon />}
      {children}
    </DropdownMenu.Item>
  );
}

export function MenuSeparator(): ReactNode {
  return <DropdownMenu.Separator className="menu-separator" />;
}
