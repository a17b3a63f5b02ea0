import { hash, randomBytes } from 'node:crypto';

/** 132 bits of SHA-256, as 22 characters that are safe in any key. */
export function digest(data: string | Uint8Array): string {
  // Cut from the text: asking for a Buffer costs several times as much as the hash.
  return hash('sha256', data, 'base64url').slice(0, 22);
}

const PROCESS_ID = randomBytes(9).toString('base64url');
let issued = 0;

/** Unlike any other in the fleet. */
export const uniqueToken = (): string => `${PROCESS_ID}.${(issued++).toString(36)}`;
