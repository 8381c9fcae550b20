import type { ReactNode } from 'react';
import type { Image } from '../../protocol/images.ts';
import { useRequest } from '../connection/index.ts';
import { Dialog, openDialog } from './dialog.tsx';
import { ErrorNote } from './status.tsx';

type PictureProps = { image: Image; name: string; size?: 'chip' | 'whole' };

export function Picture({ image, name, size }: PictureProps): ReactNode {
  const { data, error } = useRequest('image/url', image);
  if (error) return <ErrorNote error={error} />;
  return <img className="picture" data-size={size} src={data} alt={name} width={image.width} height={image.height} />;
}

/** Small, and each opens as the model got it. */
export function Pictures({ images = [], name }: { images?: Image[]; name: string }): ReactNode {
  const open = (image: Image): void =>
    openDialog((close) => (
      <Dialog wide title={name} onClose={close}>
        <Picture image={image} name={name} size="whole" />
      </Dialog>
    ));
  return [...new Map(images.map((image) => [image.hash, image])).values()].map((image) => (
    <button key={image.hash} type="button" className="picture-button" onClick={() => open(image)}>
      <Picture image={image} name={name} />
    </button>
  ));
}
