import http from 'node:http';
import { performance } from 'node:perf_hooks';
import { jest } from '@jest/globals';
import { guard } from 'stormbrake/express';
import { Admission } from '../../src/policy/admission/admission.js';
import { Flow } from '../../src/policy/admission/flow.js';
import { EXPRESSES, serveWith } from '../support/express.js';
import { until } from '../support/server.js';

/** Far more than a test takes, so that it is plain to whom a leap of the clock was charged. */
const LEAP_MS = 3_600_000;

afterEach(() => jest.restoreAllMocks());

describe.each(EXPRESSES)('on %s, the service time of a request with a body', (_name, express) => {
  /** The test says when the body is read, when the handler answers, and when the clock leaps. */
  async function begin(firstPart) {
    const now = performance.now.bind(performance);
    let aheadMs = 0;
    jest.spyOn(performance, 'now').mockImplementation(() => now() + aheadMs);
    const answered = jest.spyOn(Flow.prototype, 'answered');
    const held: any[] = [];
    const hold = (req, _res, next) => held.push({ req, next });
    const { url } = await serveWith(express, guard(), hold, express.raw({ type: () => true, limit: '1mb' }), hold);
    const sent = http.request(url, { method: 'POST', agent: false });
    const answer = new Promise((resolve) => sent.on('response', (res) => resolve(res.resume())));
    sent.write(firstPart);
    await until(() => held[0]?.req.readableLength >= Math.min(firstPart.length, held[0]?.req.readableHighWaterMark));
    return {
      sent,
      req: held[0].req,
      read: held[0].next,
      leap: () => {
        aheadMs += LEAP_MS;
      },
      async leapsCharged() {
        await until(() => held.length === 2);
        expect(held[1].req.body).toHaveLength(firstPart.length + 1);
        held[1].next();
        await answer;
        return Math.round(answered.mock.calls[0][1] / LEAP_MS);
      },
    };
  }

  test.each([1, 200_000])('leaves out a wait for the caller, after %d bytes', async (bytes) => {
    const { sent, req, read, leap, leapsCharged } = await begin(Buffer.alloc(bytes));
    read();
    await until(() => req.socket.bytesRead > bytes);
    leap();
    sent.end('.');
    expect(await leapsCharged()).toBe(0);
  });

  test('includes a wait after the body has come, though it is still unread', async () => {
    const { sent, req, read, leap, leapsCharged } = await begin(Buffer.alloc(1));
    sent.end('.');
    await until(() => req.complete);
    leap();
    read();
    expect(await leapsCharged()).toBe(1);
  });

  test('includes a wait in which the server kept the caller from sending', async () => {
    const { sent, read, leap, leapsCharged } = await begin(Buffer.alloc(200_000));
    sent.end('.');
    leap();
    read();
    expect(await leapsCharged()).toBe(1);
  });
});

describe.each(EXPRESSES)('on %s, a handler that stops reading a body, which unsets req.socket,', (_name, express) => {
  async function stopReading(req, _res, next) {
    for await (const _chunk of req) break;
    next();
  }
  const post = (api) => api.post('/').set('Connection', 'close').send('body');

  test('can answer 500, and gives its place back', async () => {
    const fail = (_req, res) => res.status(500).send('failed');
    const { api } = await serveWith(express, guard({ maxConcurrent: 1, maxQueue: 0 }), stopReading, fail);
    for (let sent = 0; sent < 2; sent++) expect((await post(api)).text).toBe('failed');
  });

  test('still has an address, which other requests ask for under a limit', async () => {
    const ticket = jest.spyOn(Admission.prototype, 'ticket');
    const tell = (_req, res) => res.send(ticket.mock.calls[0][0].address);
    const { api } = await serveWith(express, guard(), stopReading, tell);
    expect((await post(api)).text).toBe('ip:127.0.0.1');
  });
});
