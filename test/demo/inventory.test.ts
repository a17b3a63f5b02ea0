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

test('a quota serves part of a burst and answers 429 to the rest', async () => {
  const { url, status } = await start();
  await causeFault(url, { kind: 'quota', durationMs: 60_000 });
  expect(new Set(await Promise.all(Array.from({ length: 60 }, status)))).toEqual(new Set([200, 429]));
});

test('an overload refuses nothing: what four slow workers cannot start waits its turn', async () => {
  const { url, status } = await start();
  await causeFault(url, { kind: 'overload', durationMs: 60_000 });
  const startedAtMs = performance.now();
  expect(await Promise.all(Array.from({ length: 5 }, status))).toEqual(Array(5).fill(200));
  expect(performance.now() - startedAtMs).toBeGreaterThan(900);
});

test('a fault without an end is refused', async () => {
  const { url } = await start();
  await expect(causeFault(url, { kind: 'outage', durationMs: 1e12 })).rejects.toThrow(/400.*durationMs/s);
});
