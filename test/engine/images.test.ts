import { Transformer } from '@napi-rs/image';
import { describe, expect, test } from 'vitest';
import { contextUse } from '../../src/agent/context.ts';
import { attachmentOf } from '../../src/engine/attachments.ts';
import { exportChat, importChat } from '../../src/traces/archive.ts';
import { linesOf, replay } from '../../src/traces/replay.ts';
import { EVERYTHING, entry, listOf } from '../commands/servers.ts';
import { commandLine } from '../support/cli.ts';
import { scratch } from '../support/folders.ts';
import { imagesSent, picture, png } from '../support/images.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel, together } from '../support/model.ts';
import { expectOnlyGrowth } from '../support/requests.ts';

const PNG = 'data:image/png;base64 png';
const listed = (owned_by: string) => ({ '/v1/models': { data: [{ id: 'scripted', owned_by }] } });
const llama = (vision: boolean) => ({
  ...listed('llamacpp'),
  '/props': { default_generation_settings: { n_ctx: 32_768 }, modalities: { vision } },
});

async function chatWith(script, options = {}, files = {}, endpoint = {}) {
  const model = await scriptedModel(script, options);
  const junior = openJunior(model, { endpoint });
  const chat = junior.chat(scratch(files));
  const attach = (bytes: Buffer, name = 'shot.png') => attachmentOf(junior.store.blobs, name, bytes);
  return { model, junior, chat, attach, sent: (at = -1) => imagesSent(model.requests.at(at).body) };
}

test('a screenshot is scaled down, counted, stored once, and kept through an export', async () => {
  const { model, junior, chat, attach, sent } = await chatWith([say('Grey.'), say('Still grey.')]);
  const shot = await attach(png(3_200, 1_800));
  await chat.send('What is this?', { attachments: [shot] });
  await chat.send('Sure?');
  expect([sent(0), sent(1)]).toEqual([[`user: ${PNG} 1600x900`], [`user: ${PNG} 1600x900`]]);
  expectOnlyGrowth(model);
  expect(JSON.stringify(chat.all())).not.toContain('base64');
  expect(contextUse({ ...junior.engine.chats.get(chat.id).state, density: 1 }).parts).toContainEqual({
    label: 'Images',
    tokens: 50 * 29,
  });

  const warnings = [];
  const file = await exportChat(junior, chat.id, (text) => warnings.push(text));
  expect(warnings).toEqual(['The file holds 1 image. Secrets are not removed from those.']);
  const other = openJunior(model);
  const copy = importChat(other, file);
  expect(replay(...linesOf(other.store, copy).values())).toEqual({ requests: 2, firstDifference: undefined });
  expect(other.store.blobs.get(shot.image.hash)).toEqual(junior.store.blobs.get(shot.image.hash));
});

test('a photo stays a JPEG and is turned upright, and WebP becomes PNG', async () => {
  const { attach } = await chatWith([]);
  const jpeg = picture(40, 20).jpegSync();
  // EXIF's orientation 6: a quarter turn.
  const exif = Buffer.from('ffe1002245786966000049492a0008000000010012010300010000000600000000000000', 'hex');
  const turned = Buffer.concat([jpeg.subarray(0, 2), exif, jpeg.subarray(2)]);
  expect((await attach(turned, 'photo.JPG')).image).toMatchObject({ mime: 'image/jpeg', width: 20, height: 40 });
  expect((await attach(picture(40, 20).webpSync(), 'no-extension')).image).toMatchObject({
    mime: 'image/png',
    width: 40,
  });
  expect(await attach(Buffer.from('<svg width="1" height="1"/>'), 'logo.svg')).toEqual({
    name: 'logo.svg',
    text: '<svg width="1" height="1"/>',
  });
});

test.each([
  ['black lines get white', [0, 0, 0, 255], [255, 255, 255, 255]],
  ['white lines get black', [255, 255, 255, 255], [0, 0, 0, 255]],
])('on a transparent image, %s behind them', async (_, ink, background) => {
  const { junior, attach } = await chatWith([]);
  const { image } = await attach(Transformer.fromRgbaPixels(Uint8Array.of(...ink, 0, 0, 0, 0), 2, 1).pngSync());
  expect([...new Transformer(junior.store.blobs.get(image.hash)).rawPixelsSync()]).toEqual([...ink, ...background]);
});

test('a damaged or oversized image is refused, with its cause', async () => {
  const { attach } = await chatWith([]);
  const bomb = Buffer.from(png());
  bomb.writeUInt32BE(60_000, 16);
  bomb.writeUInt32BE(60_000, 20);
  await expect(attach(png(400, 400).subarray(0, 60))).rejects.toThrow('shot.png is damaged');
  await expect(attach(Buffer.from('words'))).rejects.toThrow('shot.png is not an image');
  await expect(attach(Buffer.alloc(0))).rejects.toThrow('shot.png is not an image');
  await expect(attach(bomb)).rejects.toThrow('60,000 by 60,000 pixels');
  await expect(attach(Buffer.alloc(21e6))).rejects.toThrow('21 MB, and the limit for an image is 20 MB');
  await expect(attach(Buffer.from('GIF89a\x01\x00\x01\x00\x00\x00\x00;', 'latin1'), 'a.gif')).rejects.toThrow(
    'format GIF',
  );
  await expect(attach(Buffer.from([1, 0, 0, 0, 2, 0, 0, 9]), 'a.bin')).rejects.toThrow('neither text nor an image');
});

describe('an image that a tool gives', () => {
  const reading = () => [
    together(call('read_file', { path: 'a.png' }), call('read_file', { path: 'b.txt' })),
    say('Grey.'),
    say('Yes.'),
  ];
  const files = { 'a.png': png(), 'b.txt': 'b' };

  test.for([
    ['vLLM', {}, {}, 'tool'],
    ['llama.cpp', llama(true), {}, 'tool'],
    ['another server', listed('someone'), {}, 'user'],
    ['constrained calls', {}, { calls: 'constrained' }, 'user'],
  ])('reaches %s where it is taken', async ([, routes, endpoint, role]) => {
    const { chat, sent, model } = await chatWith(reading(), { routes }, files, endpoint);
    await chat.send('Look.');
    await chat.send('Sure?');
    expect(sent()).toEqual([`${role}: ${PNG} 64x32`]);
    expect(model.requests.filter(({ rejected }) => rejected)).toEqual([]);
    expectOnlyGrowth(model);
  });

  test('can come from an MCP server', async () => {
    const { chat, junior, sent } = await chatWith([call('mcp__all__get-tiny-image'), say('A logo.')]);
    await junior.outside.import(listOf({ all: entry([EVERYTHING]) }));
    await chat.work('Look.');
    await chat.approveAll();
    expect(sent()).toEqual([expect.stringContaining(`tool: ${PNG}`)]);
  });

  test('is named with its fault where it is damaged', async () => {
    const { chat, sent } = await chatWith(reading(), {}, { ...files, 'a.png': png(400, 400).subarray(0, 60) });
    await chat.send('Look.');
    expect([sent(), chat.events('tool.finished')[0].result.text]).toEqual([[], expect.stringContaining('is damaged')]);
  });
});

describe('a model that cannot see', () => {
  const ollama = {
    ...listed('library'),
    '/api/ps': { models: [{ name: 'scripted', context_length: 32_768 }] },
    '/api/show': { capabilities: ['completion'] },
  };
  const studio = {
    ...listed('organization_owner'),
    '/api/v1/models': {
      models: [
        {
          key: 'scripted',
          capabilities: { vision: false },
          loaded_instances: [{ config: { context_length: 32_768 } }],
        },
      ],
    },
  };

  test.for([
    ['llama.cpp', llama(false)],
    ['Ollama', ollama],
    ['LM Studio', studio],
  ])('is known from %s, is sent no image, and both are told', async ([, routes]) => {
    const { chat, model, attach, sent } = await chatWith([say('I cannot.')], { routes });
    await chat.send('What is this?', { attachments: [await attach(png())] });
    expect(sent()).toEqual([]);
    expect(model.requests[0].body.messages[1].content).toContain('You cannot see images');
    expect(chat.events('notice.raised').map(({ text }) => text)).toEqual([
      expect.stringContaining('scripted cannot see images'),
    ]);
  });

  test('is found out by vLLM’s refusal, and the chat goes on', async () => {
    const objection = (body) => imagesSent(body).length > 0 && 'At most 0 image(s) may be provided in one prompt.';
    const { chat, attach, sent } = await chatWith([say('I cannot.')], { objection });
    expect((await chat.send('What is this?', { attachments: [await attach(png())] })).status).toBe('idle');
    expect(sent()).toEqual([]);
    expect(chat.events('model.failed').at(-1).failure.message).toContain(
      'refuses images, so the model cannot see them',
    );
  });
});

test('an image that answers a plan reaches the model', async () => {
  const { chat, attach, sent } = await chatWith([
    call('plan', { steps: ['Paint it.'] }),
    call('plan', { steps: ['Paint it grey.'] }),
  ]);
  await chat.send('Paint it.');
  const view = await chat.send('Like this.', { attachments: [await attach(png())] });
  expect([sent(), view.waiting?.approval.steps]).toEqual([[`user: ${PNG} 64x32`], ['Paint it grey.']]);
});

test('--attach takes images and text, and a bad file starts no chat', async () => {
  const model = await scriptedModel([say('Grey.')]);
  const folder = scratch({
    'снимок экрана.png': png(),
    'log.txt': 'It broke.',
    'bad.png': 'no',
    'sub/b.png': png(8, 8),
  });
  const { run } = commandLine();
  const attaching = (...files: string[]) =>
    run(
      ['run', 'Why, beside @sub/b.png?', '--base-url', model.baseUrl, ...files.flatMap((file) => ['--attach', file])],
      folder,
    );
  expect(await attaching('bad.png')).toMatchObject({ code: 1, stderr: 'bad.png is not an image, or it is damaged.\n' });
  expect(await attaching('gone.png')).toMatchObject({ code: 1, stderr: 'There is no file gone.png to attach.\n' });
  expect((await run(['list', '--json'])).json()).toEqual([]);
  expect(await attaching('снимок экрана.png', 'log.txt')).toMatchObject({ code: 0, stdout: 'Grey.\n' });
  expect(imagesSent(model.requests[0].body)).toEqual([`user: ${PNG} 64x32`, `user: ${PNG} 8x8`]);
  expect(model.requests[0].body.messages[1].content.at(-1).text).toContain('It broke.');
});
