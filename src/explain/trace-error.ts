/** The input cannot be read as traces. The message names the cause, and is meant for the user. */
export class TraceError extends Error {
  override readonly name = 'TraceError';
  readonly code = 'ERR_STORMBRAKE_TRACES';
}
