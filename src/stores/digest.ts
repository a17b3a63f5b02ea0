import { hash, randomBytes } from 'node:crypto';

/** 128 bits of SHA-256, as 22 characters that are safe in any key. */
export function digest(data: string | Uint8Array): string {
  // Cut from the bytes: a slice of the text would keep all of the text alive.
  return hash('sha256', data, 'buffer').toString('base64url', 0, 16);
}

const PROCESS_ID = randomBytes(9).toString('base64url');
let issued = 0;

/** Unlike any other in the fleet. */
export const uniqueToken = (): string => `${PROCESS_ID}.${(issued++).toString(36)}`;
