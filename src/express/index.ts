export type { ModeOption } from '../config/schema.js';
export type { QuotaAlgorithm } from '../policy/quota.js';
export type { Priority } from '../policy/vocabulary.js';
export { type MemoryStoreOptions, memoryStore } from '../stores/memory.js';
export type { Store } from '../stores/store.js';
export { errorHandler } from './error-handler.js';
export type * from './guard.js';
export { guard } from './guard.js';
export { type RateLimitOptions, rateLimit } from './rate-limit.js';
