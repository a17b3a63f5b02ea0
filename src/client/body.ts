import { Readable } from 'node:stream';
import { FormDataEncoder, isFormData } from 'form-data-encoder';
import type { Options } from 'got';

interface Form {
  readonly form: FormData;
  readonly encoder: FormDataEncoder;
}

type WithBody = Pick<Options, 'body' | 'headers'>;
type Bytes = ReturnType<FormDataEncoder['encode']>;

const forms = new WeakMap<object, Form>();
/** A larger body may take longer to send than a server takes to answer. */
const PROMPT_BODY_BYTES = 64 * 1024;

const formBehind = (body: unknown): Form | undefined =>
  typeof body === 'object' && body ? forms.get(body) : undefined;

/**
 * Gives a FormData body a fresh stream of the same bytes. Left to got, it would be resent empty on 14, refused on 15,
 * and given a new boundary on 16, which an idempotent server takes for a different payload.
 */
export function renewForm(options: WithBody, wrap = (bytes: Bytes): Bytes | Readable => bytes): void {
  const { body, headers } = options;
  if (typeof body !== 'object') return;
  const known = formBehind(body);
  const form = known ?? (isFormData(body) ? { form: body as FormData, encoder: new FormDataEncoder(body) } : undefined);
  if (!form) return;
  const fresh = wrap(form.encoder.encode());
  forms.set(fresh, form);
  options.body = fresh;
  headers['content-type'] ??= form.encoder.contentType;
  if (form.encoder.contentLength !== undefined) headers['content-length'] = form.encoder.contentLength;
}

/** got 14 can send only a Node stream to a redirect's target, while early 14.6 can send anything but that on a retry. */
export function renewFormForRedirect(options: WithBody): void {
  renewForm(options, (bytes) => Readable.from(bytes, { objectMode: false }));
}

/** An allow-list, since got resends some spent bodies empty and reports success. */
export const isFixed = (body: unknown): body is undefined | string | Uint8Array =>
  body === undefined || typeof body === 'string' || ArrayBuffer.isView(body);

/** The body as it can be sent again, or null if it cannot. */
export function replayableBody(body: unknown): undefined | string | Uint8Array | FormData | null {
  return isFixed(body) ? body : (formBehind(body)?.form ?? null);
}

/** The application writes this request's body into got's stream. */
export function isPiped({ isStream, body, method, allowGetBody }: Options): boolean {
  return isStream && body === undefined && method !== 'HEAD' && (method !== 'GET' || allowGetBody);
}

export function hasSlowUpload(options: Options): boolean {
  const { body } = options;
  if (!isFixed(body)) return true;
  if (body === undefined) return isPiped(options);
  return (typeof body === 'string' ? body.length : body.byteLength) > PROMPT_BODY_BYTES;
}
