/** The buttons that go under a failed start. */
import { Context, type Fix, type VllmChoice } from '../../protocol/serving.ts';
import { countOf } from '../../protocol/sizes.ts';
import { readFlags, wordsOf } from './flags.ts';

export const CHOOSE: Fix = { label: 'Choose another model', action: 'choose' };
export const DRIVER: Fix = { label: 'Get a driver', action: 'link', url: 'https://www.nvidia.com/drivers' };
export const TOOLKIT: Fix = {
  label: 'Set up the NVIDIA Container Toolkit',
  action: 'link',
  url: 'https://docs.nvidia.com/datacenter/cloud-native/container-toolkit/latest/install-guide.html',
};

export function again(choice: VllmChoice, label = 'Start again'): Fix {
  return { label, action: 'start', choice };
}

export function withFlags(choice: VllmChoice, label: string, ...words: string[]): Fix {
  return again({ ...choice, flags: wordsOf(readFlags([...choice.flags, ...words])) }, label);
}

export function withoutFlag(choice: VllmChoice, name: string): VllmChoice {
  const flags = readFlags(choice.flags);
  flags.delete(name);
  return { ...choice, flags: wordsOf(flags) };
}

export function withContext(choice: VllmChoice, tokens: number): Fix[] {
  const { data: context } = Context.safeParse(tokens);
  if (!context) return [];
  return [again({ ...choice, context }, `Restart with a context of ${countOf(context)}`)];
}

export function leaner(choice: VllmChoice): Fix[] {
  if (choice.flags.includes('--enforce-eager')) return [];
  return [withFlags(choice, 'Restart with less working memory', '--enforce-eager', '--max-num-seqs', '4')];
}
