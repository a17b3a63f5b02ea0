import { redactText } from '../headers/redact.js';

const MAX_CAUSES = 5;
/** Own properties in which got and Node keep the URL, the headers and the body. */
const REVEALING = ['options', 'input', 'base'];

/** Makes an error safe to log. Nothing is removed: `error.options` can still be read, but is no longer printed. */
export function redactError(error: unknown): void {
  let current = error as Error | undefined;
  for (let depth = 0; depth < MAX_CAUSES && typeof current === 'object' && current !== null; depth++) {
    for (const key of REVEALING)
      if (Object.hasOwn(current, key)) Reflect.defineProperty(current, key, { enumerable: false });
    if (typeof current.message === 'string') rewriteMessage(current, redactText(current.message));
    current = current.cause as Error | undefined;
  }
}

export function rewriteMessage(error: Error, message: string): void {
  const { message: old, stack } = error;
  if (message === old) return;
  Reflect.set(error, 'message', message);
  if (typeof stack === 'string')
    Reflect.set(
      error,
      'stack',
      stack.replace(old, () => message),
    );
}
