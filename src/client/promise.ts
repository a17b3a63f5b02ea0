const INNER = Symbol('inner');

interface Cancelable {
  on(event: string, listener: unknown): unknown;
  off(event: string, listener: unknown): unknown;
  cancel(reason?: string): void;
  readonly isCanceled: boolean;
}

type Outer = { [INNER]: Cancelable };

function on(this: Outer, event: string, listener: unknown): Outer {
  this[INNER].on(event, listener);
  return this;
}

function off(this: Outer, event: string, listener: unknown): Outer {
  this[INNER].off(event, listener);
  return this;
}

function cancel(this: Outer, reason?: string): void {
  this[INNER].cancel(reason);
}

const FORWARDED: PropertyDescriptorMap = {
  on: { value: on },
  off: { value: off },
  cancel: { get: () => cancel, set: () => {} },
  isCanceled: {
    get(this: Outer) {
      return this[INNER].isCanceled;
    },
  },
};

/**
 * `inner.then(...)`, mended for got 14. It copies its methods onto a handler's promise, where `cancel` throws and `on`
 * returns the inner promise, which leaves the outer one's rejection unhandled.
 */
export function followPromise(
  inner: Promise<unknown>,
  onValue: (value: unknown) => unknown,
  onError: (error: unknown) => unknown,
): Promise<unknown> {
  const outer = inner.then(onValue, onError);
  return 'cancel' in inner ? Object.defineProperties(Object.assign(outer, { [INNER]: inner }), FORWARDED) : outer;
}
