import { Component, type ReactNode } from 'react';

type Props = { fallback(error: unknown): ReactNode; children: ReactNode };

/** Keeps a part that fails to draw from blanking the whole window. */
export class Boundary extends Component<Props, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown): { error: unknown } {
    return { error };
  }

  override render(): ReactNode {
    return this.state.error ? this.props.fallback(this.state.error) : this.props.children;
  }
}
