import { MAX_KEY_LENGTH } from '../../headers/idempotency-key.js';
import { type Problem, problem } from '../refusal.js';

// `code` is for programs: a handler's own 409 or 500 has none of these.

export const INVALID = {
  missing: problem(400, 'This request needs an Idempotency-Key header.', { code: 'idempotency-key-missing' }),
  malformed: problem(400, `Idempotency-Key must be one value of 1 to ${MAX_KEY_LENGTH} visible ASCII characters.`, {
    code: 'idempotency-key-malformed',
  }),
  unparsed: problem(415, 'No body parser that is mounted before idempotency() reads this Content-Type.', {
    code: 'idempotency-body-unparsed',
  }),
  undescribed: problem(400, 'The request lacks what this route tells one body from another by, such as a digest.', {
    code: 'idempotency-body-undescribed',
  }),
  'too-deep': problem(400, 'The body is nested too deeply to be compared.', { code: 'idempotency-body-too-deep' }),
};

export const RUNNING = problem(
  409,
  'A request with this Idempotency-Key is still running. Send this one again later.',
  {
    code: 'idempotency-running',
  },
);

export const MISMATCH = problem(422, 'This Idempotency-Key was used for a request with another method, URL or body.', {
  code: 'idempotency-mismatch',
});

// Not a 4xx, which a caller would read as "it did not happen", and send again under a new key.
export const UNKNOWN = problem(
  500,
  'A request with this Idempotency-Key began and has not answered. It may have taken effect, so it was not run again.',
  { code: 'idempotency-outcome-unknown' },
);

export const notKept = (status: number): Problem =>
  problem(410, 'A request with this Idempotency-Key has already run, but its answer was not kept.', {
    code: 'idempotency-answer-not-kept',
    'original-status': status,
  });
