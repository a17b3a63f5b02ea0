export type { Attempt, Classify } from './client/classify.js';
export { type ClientOptions, createClient } from './client/create-client.js';
export type { DeadLetter, OnExhausted } from './client/dead-letter.js';
export { type CallError, ExhaustedError, TerminalError } from './client/errors.js';
export type { Timer } from './client/timeout.js';
export type {
  CallContext,
  DestinationOptions,
  NamedDestination,
  Partition,
  PartitionRequest,
} from './config/client-options.js';
export { detach } from './context/inbound.js';
export type { AttemptClass, Mode, Priority, StopReason } from './policy/vocabulary.js';
export type { Store } from './stores/store.js';
