import type { Request } from 'express';
import { digest } from '../../stores/digest.js';
import { wrongResult } from '../callback-result.js';
import { MountingError } from '../mounting.js';
import { canonicalText } from './canonical.js';

export const OWNER = 'idempotency()';

/** The caller's fault, where a thrown error is the application's. */
export type BodyFault = 'unparsed' | 'undescribed' | 'too-deep';

const hasBody = ({ headers }: Request): boolean =>
  headers['transfer-encoding'] !== undefined || Number(headers['content-length']) > 0;

/** Express 4's parsers leave `{}` behind when they pass a body over. */
const isBlank = (body: unknown): boolean => body === undefined || Object.keys(body ?? [0]).length === 0;

/** Without its body, two different writes under one key would look alike, and the second would silently be dropped. */
function bodyWasParsed(req: Request): boolean {
  if (!hasBody(req)) return true;
  const read = req.readableEnded || req.readableDidRead;
  if (!read && isBlank(req.body)) {
    // A parser defines the property even when the Content-Type is not its own.
    if ('body' in req) return false;
    throw new MountingError(
      `${OWNER}: the request's body has not been read. Mount it after the body parser, such as express.json(), or set the option "fingerprint".`,
    );
  }
  if (req.body === undefined || (req.is('multipart') && !(req.body instanceof Uint8Array))) {
    throw new MountingError(
      `${OWNER}: req.body does not hold all that was sent, so two uploads cannot be told apart. Set the option "fingerprint".`,
    );
  }
  return true;
}

/** A digest of the method, the URL and the body, or of what `describe` gives for the body. Key order does not count. */
export function fingerprintOf(
  req: Request,
  describe: ((req: Request) => unknown) | undefined,
): string | { readonly fault: BodyFault } {
  if (!describe && !bodyWasParsed(req)) return { fault: 'unparsed' };
  const content: unknown = describe ? describe(req) : req.body;
  if (content instanceof Promise)
    throw wrongResult(OWNER, 'fingerprint', content, 'bytes, or a value that JSON can hold');

  if (content === undefined && describe && hasBody(req)) return { fault: 'undescribed' };

  const target = `${req.method} ${req.originalUrl}`;
  if (content instanceof Uint8Array) return digest(`${target} bytes ${digest(content)}`);
  try {
    return digest(`${target} ${canonicalText(content)}`);
  } catch (error) {
    // JSON.parse takes any depth, and walking it runs out of stack.
    if ((error as Error).name === 'RangeError') return { fault: 'too-deep' };
    throw error;
  }
}
