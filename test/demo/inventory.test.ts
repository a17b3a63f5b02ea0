import express from 'express';
import request from 'supertest';
import { causeFault } from '../../demo/fault.js';
import { createInventory } from '../../demo/service/inventory.js';
import { listen, until } from '../support/server.js';

async function start() {
  const { setFault, serve } = createInventory();
  const { url } = await listen(express().put('/fault', setFault).get('/items/:id', serve));
  return { url, status: async () => (await request(url).get('/items/1')).status };
}

test('an outage lasts until it is replaced or runs out', async () => {
  const { url, status } = await start();
  expect(await status()).toBe(200);
  const window = await causeFault(url, { kind: 'outage', durationMs: 60_000 });
  expect(window.endMs - window.startMs).toBe(60_000);
  expect(await status()).toBe(503);
  await causeFault(url, { kind: 'outage', durationMs: 20 });
  await until(async () => (await status()) === 200);
});

test.each([
  ['quota', 429],
  ['overload', 503],
] as const)('a %s serves part of a burst and answers %d to the rest', async (kind, refusal) => {
  const { url, status } = await start();
  await causeFault(url, { kind, durationMs: 60_000 });
  expect(new Set(await Promise.all(Array.from({ length: 60 }, status)))).toEqual(new Set([200, refusal]));
});

test('a fault without an end is refused', async () => {
  const { url } = await start();
  await expect(causeFault(url, { kind: 'outage', durationMs: 1e12 })).rejects.toThrow(/400.*durationMs/s);
});
