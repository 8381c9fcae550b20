import { join } from 'node:path';
import { convertToGguf } from '../../../src/serving/gguf/convert.ts';
import { scratch } from '../../support/folders.ts';

export const quiet = { signal: new AbortController().signal, onBytes() {} };

export const tinyConfig = {
  model_type: 'llama',
  hidden_size: 32,
  intermediate_size: 64,
  max_position_embeddings: 16_384,
  num_hidden_layers: 1,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  vocab_size: 5,
  rms_norm_eps: 1e-5,
  rope_theta: 10_000,
  bos_token_id: 0,
  eos_token_id: 0,
};

const shapes = {
  'model.embed_tokens.weight': [5, 32],
  'model.norm.weight': [32],
  'model.layers.0.self_attn.q_proj.weight': [32, 32],
  'model.layers.0.self_attn.k_proj.weight': [16, 32],
  'model.layers.0.self_attn.v_proj.weight': [16, 32],
};

/** Bfloat16 weights in which every value of row `r` is `r + 1`, so that a row shows where it came from. */
function safetensors() {
  const header: Record<string, object> = { __metadata__: { format: 'pt' } };
  const values: number[] = [];
  for (const [name, shape] of Object.entries(shapes)) {
    const start = values.length * 2;
    const [rows = 0, columns = 1] = shape;
    for (let index = 0; index < rows * columns; index++) values.push(Math.floor(index / columns) + 1);
    header[name] = { dtype: 'BF16', shape, data_offsets: [start, values.length * 2] };
  }
  const json = Buffer.from(JSON.stringify(header));
  const narrow = Uint16Array.from(new Uint32Array(Float32Array.from(values).buffer), (bits) => bits >>> 16);
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, Buffer.from(narrow.buffer)]);
}

/** The files of a model as the hub would hold them. */
export function tinyModel(config: object = {}) {
  const tokenizer = {
    pre_tokenizer: { pretokenizers: [{ type: 'Digits' }, { type: 'ByteLevel' }] },
    added_tokens: [{ id: 0, content: '<|end|>', special: true }],
    model: { vocab: { '<|end|>': 0, Ġ: 1, t: 2, Ġt: 3 }, merges: [['Ġ', 't']] },
  };
  return {
    'config.json': JSON.stringify({ ...tinyConfig, ...config }, null, 2),
    'tokenizer.json': JSON.stringify(tokenizer),
    'tokenizer_config.json': JSON.stringify({ chat_template: '{{ messages }}' }),
    'model.safetensors': safetensors(),
  };
}

export async function tinyGguf(files: Record<string, string | Uint8Array> = tinyModel()) {
  const file = join(scratch(), 'tiny.gguf');
  await convertToGguf(scratch(files), file, quiet);
  return file;
}
