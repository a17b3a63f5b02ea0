import { errorMonitor } from 'node:events';
import type { Request, RequestError } from 'got';
import type { GotCall } from './got-call.js';

type Slot = { readonly call: GotCall | undefined };
type CreateRetryStream = (...parameters: unknown[]) => Request;

/** Streams that got destroyed only to make way for the next attempt. */
const retried = new WeakSet<Request>();

export function watchStream(stream: Request, slot: Slot): void {
  stream.once('response', (response) => {
    // An HTTP/2 request that is cut short never says that it has closed.
    const release = slot.call?.streamAnswered(response);
    if (release) stream.once('close', release);
  });
  stream.on(errorMonitor, (error: RequestError) => slot.call?.rejected(error));
  // got 14 and 15 leave a stream that was read to its end open, and with it their listener on the caller's signal.
  stream.once('end', () =>
    stream.writableFinished ? stream.destroy() : stream.once('finish', () => stream.destroy()),
  );
  stream.once('close', () => retried.has(stream) || slot.call?.abandoned());
}

/** got retries a stream only through the user's listener, and runs no handler for the stream that this makes. */
export function followRetryStream(stream: Request | undefined, slot: Slot): void {
  const [listener] = stream?.listeners('retry') ?? [];
  if (!stream || !listener) return;
  stream.removeAllListeners('retry');
  stream.once('retry', (count: number, error: RequestError, create: CreateRetryStream) => {
    retried.add(stream);
    // The listener may choose not to go on, and says nothing if so.
    const lapse = setTimeout(() => slot.call?.abandoned(), slot.call?.leftMs).unref();
    listener.call(stream, count, error, (...parameters: unknown[]) => {
      clearTimeout(lapse);
      const next = create(...parameters);
      watchStream(next, slot);
      return next;
    });
  });
}
