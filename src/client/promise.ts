import { finishError } from './finish-error.js';

// The methods that got puts on a call's promise, forwarded from the one that we return. Left to copy them itself,
// got 14 gives it a `cancel` that throws and an `on` that returns the inner promise, and json() leaks the URL.

const INNER = Symbol('inner');
const ATTEMPTS = Symbol('attempts');

type Method = (...parameters: unknown[]) => unknown;
type Inner = Promise<unknown> &
  Record<'on' | 'off' | 'once' | 'json' | 'text' | 'buffer' | 'cancel', Method> & { isCanceled?: boolean };
type Outer = Promise<unknown> & { [INNER]: Inner; [ATTEMPTS]: () => number };

const chained = (name: 'on' | 'off' | 'once'): Method =>
  function (this: Outer, ...parameters) {
    this[INNER][name](...parameters);
    return this;
  };

const shortcut = (name: 'json' | 'text' | 'buffer'): Method =>
  function (this: Outer, ...parameters) {
    // A handler outside ours may have copied this method onto a promise of its own.
    const settled = this.then();
    const parsed = this[INNER][name].apply(settled, parameters) as Promise<unknown>;
    parsed.catch(ignore);
    const finished = settled.then(() =>
      parsed.catch((error) => {
        const attempts = this[ATTEMPTS]();
        finishError(error, {
          reason: 'terminal',
          attempts,
          class: 'success',
          retryAfterMs: undefined,
          mayHaveRun: true,
        });
        throw error;
      }),
    );
    return forward(finished, this[INNER], this[ATTEMPTS]);
  };

const ignore = (): void => {};
const [on, off, once] = [chained('on'), chained('off'), chained('once')];
const [json, text, buffer] = [shortcut('json'), shortcut('text'), shortcut('buffer')];

function cancel(this: Outer, reason?: string): void {
  this[INNER].cancel(reason);
}

// got 14 assigns its own `cancel` after the handler returns; the setter swallows that.
const CANCELABLE: PropertyDescriptorMap = {
  cancel: { get: () => cancel, set: ignore },
  isCanceled: {
    get(this: Outer) {
      return this[INNER].isCanceled;
    },
  },
};

/** Makes `outer`, which follows got's promise `inner`, stand in for it. */
export function forward(outer: Promise<unknown>, inner: Promise<unknown>, attempts: () => number): Promise<unknown> {
  // One at a time, since Object.assign takes several times as long, on every call.
  const standIn = outer as Outer & Inner;
  standIn[INNER] = inner as Inner;
  standIn[ATTEMPTS] = attempts;
  standIn.on = on;
  standIn.off = off;
  standIn.json = json;
  standIn.text = text;
  standIn.buffer = buffer;
  if ('once' in inner) standIn.once = once;
  return 'cancel' in inner ? Object.defineProperties(outer, CANCELABLE) : outer;
}
