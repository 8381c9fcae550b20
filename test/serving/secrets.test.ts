import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type Keychain, openSecrets } from '../../src/serving/secrets.ts';
import { read, scratch } from '../support/folders.ts';

test('with no keychain, a secret lies in a file that only the user can read', async () => {
  const home = scratch();
  await openSecrets(home, () => Promise.reject(new Error('No such service'))).set('key', 'ключ');

  const secrets = openSecrets(home, null);
  expect([await secrets.get('key'), await secrets.get('constructor')]).toEqual(['ключ', undefined]);
  if (process.platform !== 'win32') expect(statSync(join(home, 'secrets.json')).mode & 0o777).toBe(0o600);
  await secrets.delete('key');
  expect(read(home, 'secrets.json')).toBe('{}');
});

test('with a keychain, the file holds only the name', async () => {
  const home = scratch();
  const held = new Map<string, string>();
  const keychain: Keychain = async (account) => ({
    getPassword: async () => held.get(account),
    setPassword: async (value) => void held.set(account, value),
    deletePassword: async () => held.delete(account),
  });
  const secrets = openSecrets(home, keychain);

  await secrets.set('key', 'hunter2');
  expect(read(home, 'secrets.json')).toBe('{"key":null}');
  expect(await secrets.get('key')).toBe('hunter2');
  await secrets.delete('key');
  expect(held.size).toBe(0);
});

test('a damaged file is named, and neither quoted nor overwritten', async () => {
  const home = scratch({ 'secrets.json': '{"key":"hunter2' });
  const error = await openSecrets(home, null)
    .set('other', 'x')
    .catch((thrown) => thrown);

  expect(error.message).toContain('secrets.json cannot be read');
  expect(`${error.message} ${error.detail}`).not.toContain('hunter2');
  expect(read(home, 'secrets.json')).toBe('{"key":"hunter2');
});
