import { once } from 'node:events';
import { Agent } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { ExtendOptions, Got } from 'got';
import type { ClientOptions } from 'stormbrake';
import { anyNameIsLoopback } from '../../loopback.js';
import { MEGABYTE, megabytes } from '../origin.js';
import type { SteadyRow } from '../row.js';
import { bareGot, calling, ourClient } from './clients.js';
import { tracedVariants } from './main.js';

type Call = (client: Got, origin: string, serial: number) => Promise<unknown>;

interface Setup {
  readonly both?: () => ExtendOptions;
  readonly got?: ExtendOptions;
  readonly ours?: ClientOptions;
}

function besideGot(id: string, title: string, count: number, call: Call, setup: Setup = {}): SteadyRow {
  const { both = () => ({}), got = {}, ours } = setup;
  const variants = {
    'bare got': calling(async () => (await bareGot()).extend(both(), got), call),
    stormbrake: calling(async () => (await ourClient(ours)).extend(both()), call),
  };
  return { id, title, count, variants };
}

let upload: Buffer | undefined;

export const CALL_ROWS: readonly SteadyRow[] = [
  {
    id: 'exported',
    title: 'The traced GET, with its spans also sent as OTLP protobuf. stormbrake makes two spans, and the peer one',
    // Whole batches of 512 spans, so that every round holds the same number of exports.
    count: 512,
    variants: tracedVariants(true),
  },
  besideGot('write', 'A small JSON POST, to which stormbrake adds an Idempotency-Key', 400, (client, origin) =>
    client.post(`${origin}/plain`, { json: { item: 1 } }).json(),
  ),
  besideGot('paced', 'A GET with a token, whose answer has RateLimit fields', 400, (client, origin) =>
    client(`${origin}/quota`, { headers: { authorization: 'Bearer example' } }),
  ),
  besideGot('terminal', 'A GET that is answered 404', 400, async (client, origin) => {
    const error = await client(`${origin}/status/404`).catch((caught) => caught);
    if (error.response?.statusCode !== 404) throw new Error(`The call did not fail with 404: ${error}`);
  }),
  besideGot(
    'retried',
    'A GET that is answered 503, then 200 a millisecond later',
    200,
    (client, origin, serial) => client(`${origin}/fail-once/${process.pid}-${serial}`),
    {
      got: { retry: { backoffLimit: 1, noise: 0 } },
      ours: { backoff: { baseMs: 1, capMs: 1 }, maxParked: 0, pacing: false },
    },
  ),
  besideGot(
    'destinations',
    'GETs that go round 1,000 origins',
    400,
    (client, origin, serial) => client(`${origin.replace('127.0.0.1', `host-${serial % 1000}.test`)}/plain`),
    { both: () => ({ dnsLookup: anyNameIsLoopback, agent: { http: new Agent({ keepAlive: true }) } }) },
  ),
  besideGot('download', 'A GET of 1 MiB, as a buffer', 64, (client, origin) =>
    client(`${origin}/megabytes/1`).buffer(),
  ),
  besideGot('upload', 'A POST of a 1 MiB buffer', 64, (client, origin) => {
    upload ??= Buffer.alloc(MEGABYTE);
    return client.post(`${origin}/plain`, { body: upload });
  }),
  besideGot('stream-down', 'A stream that downloads 8 MiB', 16, (client, origin) =>
    once(client.stream(`${origin}/megabytes/8`).resume(), 'end'),
  ),
  besideGot('stream-up', 'A stream that uploads 8 MiB', 16, (client, origin) => {
    const stream = client.stream.post(`${origin}/plain`);
    return Promise.all([once(stream.resume(), 'end'), pipeline(Readable.from(megabytes(8)), stream)]);
  }),
];
