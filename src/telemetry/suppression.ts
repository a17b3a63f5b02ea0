import { type Context, createContextKey } from '@opentelemetry/api';

// A convention of the SDK rather than of the API; the test beside instrumentation-http fails if it changes.
const SUPPRESS_TRACING = createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING');

/**
 * A context in which tracing is suppressed until `lift`, and which is the caller's own from then on. It keeps
 * instrumentation-http from adding a second CLIENT span. The request's callbacks inherit it, or a context derived from
 * it, so plain suppression would silence every call made from got's hooks.
 */
export class Suppression implements Context {
  constructor(
    private readonly caller: Context,
    private readonly meanwhile: Context = caller,
    private readonly state = { lifted: false },
  ) {}

  lift(): void {
    this.state.lifted = true;
  }

  getValue(key: symbol): unknown {
    if (this.state.lifted) return this.caller.getValue(key);
    return key === SUPPRESS_TRACING || this.meanwhile.getValue(key);
  }

  setValue(key: symbol, value: unknown): Context {
    if (this.state.lifted) return this.caller.setValue(key, value);
    return new Suppression(this.caller, this.meanwhile.setValue(key, value), this.state);
  }

  deleteValue(key: symbol): Context {
    if (this.state.lifted) return this.caller.deleteValue(key);
    return new Suppression(this.caller, this.meanwhile.deleteValue(key), this.state);
  }
}
