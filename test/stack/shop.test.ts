// The replicas of docker-compose.yml, and the requests that docs/replicas.md suggests.
import { until } from '../support/server.js';
import { services, startComposed } from './fleet.js';
import { eventually, freePort } from './programs.js';
import { startValkey } from './valkey.js';

test("the shop's replicas share an answer and a quota", async () => {
  const valkey = await startValkey(...services.valkey.command.slice(1));
  const addresses = { VALKEY_URL: `redis://127.0.0.1:${valkey.port}`, OTEL_EXPORTER_OTLP_ENDPOINT: undefined };
  const ports = [await freePort(), await freePort()];
  await Promise.all(['shop-a', 'shop-b'].map((name, index) => startComposed(name, addresses, ports[index])));
  const admitted = [0, 0];
  async function order(index) {
    const request = { method: 'POST', headers: { 'Idempotency-Key': 'order-1' } };
    const response = await fetch(`http://127.0.0.1:${ports[index]}/orders`, request);
    if (response.status !== 429) admitted[index]++;
    return { status: response.status, body: await response.json() };
  }

  // A replica that has just started may find its store slow, and then answers 503 and counts for itself.
  const first = await eventually(async () => {
    const answer = await order(0);
    expect(answer.status).toBe(201);
    return answer;
  });
  await eventually(async () => expect(await order(1)).toEqual(first));
  for (const index of [0, 1]) await until(async () => (await order(index)).status === 429, 30_000);
  // With a quota each, both would have admitted 10.
  expect(admitted[0] + admitted[1]).toBeGreaterThanOrEqual(10);
  expect(admitted[1]).toBeLessThan(5);
}, 120_000);
