import type { OutgoingHttpHeader, OutgoingHttpHeaders } from 'node:http';
import type { Response } from 'express';
import { HEADER } from '../../headers/wire.js';

export const REPLAYED_HEADER = 'Idempotent-Replayed';

/** What belongs to one exchange or one connection, and not to the result. */
const NEVER_STORED =
  /^(?:date|set-cookie|connection|keep-alive|transfer-encoding|trailer|content-length|stormbrake-.*|(?:x-)?ratelimit.*)$/;

/** A failure that is stored is final, so nothing may invite a retry of it. */
const INVITES_RETRY = /^retry-after/;

interface StoredAnswer {
  readonly headers: Record<string, OutgoingHttpHeader>;
  readonly body: string;
}

/** JSON in ASCII, or near enough, so that any client and any store carries it unchanged. */
export function encodeAnswer(status: number, headers: OutgoingHttpHeaders, body: Buffer): string {
  const kept = Object.entries(headers).filter(
    ([name]) => !NEVER_STORED.test(name) && !(status >= 400 && INVITES_RETRY.test(name)),
  );
  // Joined by hand: base64 needs no escaping, and looking for some is most of the cost of a large answer.
  return `{"headers":${JSON.stringify(Object.fromEntries(kept))},"body":"${body.toString('base64')}"}`;
}

export function replay(res: Response, status: number, answer: string): void {
  const { headers, body } = JSON.parse(answer) as StoredAnswer;
  for (const [name, value] of Object.entries(headers)) res.setHeader(name, value);
  res.setHeader(REPLAYED_HEADER, 'true');
  if (status >= 400) res.setHeader(HEADER.shouldRetry, 'false');
  res.statusCode = status;
  res.end(Buffer.from(body, 'base64'));
}
