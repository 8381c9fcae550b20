/** The known failures of vLLM and of container engines. Each sign is a short fragment, to outlast a change of wording. */
import type { Fix, VllmChoice } from '../../protocol/serving.ts';
import { again, CHOOSE, DRIVER, leaner, TOOLKIT, withContext, withFlags, withoutFlag } from './fixes.ts';
import { sourceOf } from './plan.ts';

export type Finding = [cause: string, ...fixes: Fix[]];
export type Rule = [sign: RegExp, explain: (choice: VllmChoice, said: string) => Finding];

function numberAfter(lead: RegExp, said: string): number {
  return Number(new RegExp(`${lead.source}(\\d[\\d,]*)`).exec(said)?.[1]?.replaceAll(',', ''));
}

export const NO_DISK: Rule = [
  /no space left on device|Not enough free disk space/i,
  (choice) => ['The disk is full. Free some space; what was downloaded is kept.', again(choice)],
];

/** The first that matches wins, so a cause stands above the errors that follow from it. */
export const SERVER_RULES: Rule[] = [
  [
    /is less than desired (GPU|CPU) memory utilization/,
    (choice) => [
      'Other programs hold memory that vLLM asked for. Close them, or let Junior size it to what is free.',
      again(withoutFlag(choice, '--gpu-memory-utilization'), 'Restart with the memory that is free'),
    ],
  ],
  [
    /larger than the available KV cache/,
    (choice, said) => {
      const fixes = withContext(choice, numberAfter(/estimated maximum model length is /, said));
      const fitted = again(
        { ...withoutFlag(choice, '--max-model-len'), context: undefined },
        'Restart with the context that fits',
      );
      return [
        'The context does not fit in the memory that the weights leave.',
        ...(fixes.length > 0 ? fixes : [fitted, CHOOSE]),
      ];
    },
  ],
  [
    /is greater than the derived max_model_len/,
    (choice, said) => [
      'The context is longer than this model was made for.',
      ...withContext(choice, numberAfter(/derived max_model_len \(\w+=/, said)),
    ],
  ],
  [
    /exceeds available Mamba cache blocks/,
    (choice, said) => {
      const most = String(numberAfter(/lower max_num_seqs to at most /, said) || 8);
      const fix = withFlags(choice, `Restart with at most ${most} requests at once`, '--max-num-seqs', most);
      return ['There is too little memory for as many requests at once as vLLM planned.', fix];
    },
  ],
  [
    /No available memory for the cache blocks|Cannot auto-fit max_model_len/,
    (choice) => ['The weights fit, but they leave no memory for the context.', ...leaner(choice), CHOOSE],
  ],
  [/not enough GPU memory/, () => ['The weights do not fit in GPU memory.', CHOOSE]],
  [/(CUDA|HIP) out of memory/, (choice) => ['The GPU ran out of memory.', ...leaner(choice), CHOOSE]],
  [
    /access (a )?gated repo/,
    (choice) => [
      'This model is gated. Accept its terms on Hugging Face, and give Junior a token of that account.',
      { label: "Open the model's page", action: 'link', url: `https://huggingface.co/${sourceOf(choice.model).name}` },
      { label: 'Add a token', action: 'token' },
    ],
  ],
  [
    /Invalid repository ID or local directory|is not a valid model identifier|Repository Not Found/,
    (choice) => [
      `No model was found at "${choice.model}". Check the name. A folder needs a config.json, and a private model a token.`,
      CHOOSE,
      { label: 'Add a token', action: 'token' },
    ],
  ],
  [
    /are not supported for now|does not recognize this architecture/,
    () => [
      "This version of vLLM does not know the model's architecture. Name a newer image, or another model.",
      CHOOSE,
    ],
  ],
  [
    /trust_remote_code=True/,
    (choice) => [
      'This model runs code of its own. Allow that only if you trust its publisher.',
      withFlags(choice, "Restart and run the model's code", '--trust-remote-code'),
    ],
  ],
  [
    /Bfloat16 is only supported on GPUs/,
    (choice) => ['This GPU is too old for bfloat16.', withFlags(choice, 'Restart in float16', '--dtype', 'half')],
  ],
  [
    /is not supported for the current GPU|no kernel image is available/,
    () => ["This GPU is too old for the model's number format.", CHOOSE],
  ],
  [
    /PTX was compiled with an unsupported toolchain|driver on your system is too old/,
    () => ['The NVIDIA driver is too old for this image. Update it.', DRIVER],
  ],
  [/Failed to infer device type/, () => ['vLLM sees no GPU inside its container.', TOOLKIT, CHOOSE]],
  [
    /Insufficient space in \/dev\/shm/,
    (choice) => ['vLLM ran out of shared memory. Close other programs, or give the engine more memory.', again(choice)],
  ],
  [
    /must be divisible by tensor parallel size/,
    (choice, said) => {
      const size = numberAfter(/tensor parallel size \(/, said) || (choice.tensorParallel ?? 1);
      const split = { ...choice, tensorParallel: 1, pipelineParallel: size * (choice.pipelineParallel ?? 1) };
      return [
        "The model's attention heads cannot be split evenly over these GPUs.",
        again(split, 'Split it by layers instead'),
      ];
    },
  ],
  [
    /error: (unrecognized arguments|argument )|invalid tool call parser|invalid reasoning parser/,
    (choice, said) => [
      `vLLM refused its flags: ${/(?:unrecognized arguments|argument -|invalid \w+ (?:call )?parser).{0,160}/.exec(said)?.[0]}`,
      choice.flags.length > 0 ? again({ ...choice, flags: [] }, 'Restart without the extra flags') : CHOOSE,
    ],
  ],
  NO_DISK,
  [
    /LocalEntryNotFoundError|couldn't connect to '|Temporary failure in name resolution/,
    (choice) => ['The weights could not be downloaded. Check the connection to Hugging Face.', again(choice)],
  ],
];

export const ENGINE_RULES: Rule[] = [
  [
    /port is already allocated|address already in use|ports are not available/i,
    (choice) => [
      `${choice.port ? `Port ${choice.port}` : 'The port'} is taken by another program.`,
      again({ ...choice, port: undefined }, 'Restart on a free port'),
    ],
  ],
  [
    /could not select device driver|failed to discover GPU vendor|unresolvable CDI devices|invalid runtime name/,
    () => [
      'The container engine cannot reach the GPU. Install the NVIDIA Container Toolkit, then restart the engine.',
      TOOLKIT,
    ],
  ],
  [/unsatisfied condition: cuda/, () => ['The NVIDIA driver is too old for this image. Update it.', DRIVER]],
  [
    /is already in use by/,
    (choice) => [
      'A container that Junior did not start has the name that it needs. Rename or remove that one.',
      again(choice),
    ],
  ],
  [
    /mounts denied|bind source path does not exist/i,
    (choice) => [
      "The container engine cannot see the model's folder. Share it in the engine's settings.",
      again(choice),
    ],
  ],
  NO_DISK,
];
