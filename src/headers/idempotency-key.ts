import { parseItem } from 'structured-headers';

export const MAX_KEY_LENGTH = 255;

/** No spaces, which also turns away two header lines that were joined with ", ". */
const BARE = /^[\x21-\x7e]+$/;

function unquote(field: string): string | undefined {
  try {
    return parseItem(field)[0] as string;
  } catch {
    return undefined;
  }
}

/** The IETF draft quotes the key and Stripe does not. Both spellings are one key. Undefined if it is neither. */
export function parseIdempotencyKey(field: string): string | undefined {
  const key = field.startsWith('"') ? unquote(field) : BARE.exec(field)?.[0];
  return key && key.length <= MAX_KEY_LENGTH ? key : undefined;
}
