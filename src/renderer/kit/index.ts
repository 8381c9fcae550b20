export { baseName, formatCount, formatDuration, formatTime, plural } from '../../view/format.ts';
export { Button, CopyButton, IconButton } from './button.tsx';
export { askInDialog, confirm, Dialog, openDialog } from './dialog.tsx';
export { ChangeDiff, DiffStat, DiffView } from './diff/diff-view.tsx';
export {
  Choices,
  Field,
  Form,
  Input,
  InputField,
  isComposing,
  MODIFIER,
  Select,
  Switch,
  submitOnEnter,
  TextArea,
} from './fields.tsx';
export { type Fields, FormDialog } from './form-dialog.tsx';
export { Card, type Column, Disclosure, Log, Screen, Section, Table } from './layout.tsx';
export { BlobLog, LiveLog } from './logs.tsx';
export { Menu, MenuItem, MenuSeparator } from './menu.tsx';
export { PageLink } from './page-link.tsx';
export { Picture, Pictures } from './picture.tsx';
export { Badge, Callout, Dot, Empty, ErrorNote, Loading, Progress, Spinner, type Tone, useTick } from './status.tsx';
export { Tabs } from './tabs.tsx';
export { textOf } from './text-of.ts';
export { attempt, toast } from './toasts.tsx';
export { type DrawRow, VirtualList, VirtualRows } from './virtual-list.tsx';
