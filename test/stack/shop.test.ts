// The replicas of docker-compose.yml, and the requests that docs/replicas.md suggests.
import { services, startComposed } from './fleet.js';
import { eventually, freePort } from './programs.js';
import { startValkey } from './valkey.js';

test("the shop's replicas share an answer and a quota", async () => {
  const valkey = await startValkey(...services.valkey.command.slice(1));
  const addresses = { VALKEY_URL: `redis://127.0.0.1:${valkey.port}`, OTEL_EXPORTER_OTLP_ENDPOINT: undefined };
  const ports = [await freePort(), await freePort()];
  await Promise.all(['shop-a', 'shop-b'].map((name, index) => startComposed(name, addresses, ports[index])));
  async function order(index) {
    const request = { method: 'POST', headers: { 'Idempotency-Key': 'order-1' } };
    const response = await fetch(`http://127.0.0.1:${ports[index % 2]}/orders`, request);
    return { status: response.status, body: await response.json() };
  }

  const first = await order(0);
  expect(first.status).toBe(201);
  await eventually(async () => expect(await order(1)).toEqual(first));
  for (let count = 0; count < 8; count++) await order(count);
  expect([(await order(0)).status, (await order(1)).status]).toEqual([429, 429]);
}, 120_000);
