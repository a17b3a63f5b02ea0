import type { ClientName } from '../contenders.js';
import type { ClientFactory } from './client.js';

// A process loads only its own contender.
export const LOAD_CLIENT: Record<ClientName, () => Promise<ClientFactory>> = {
  stormbrake: async () => (await import('./stormbrake.js')).stormbrake,
  got: async () => (await import('./got.js')).stockGot,
  once: async () => (await import('./got.js')).singleAttempt,
  ky: async () => (await import('./ky.js')).stockKy,
  undici: async () => (await import('./undici.js')).retryAgent,
  cockatiel: async () => (await import('./cockatiel.js')).retryWithBreaker,
  'cockatiel-retry': async () => (await import('./cockatiel.js')).retryAlone,
  'aws-standard': async () => (await import('./aws.js')).standard,
  'aws-adaptive': async () => (await import('./aws.js')).adaptive,
};
