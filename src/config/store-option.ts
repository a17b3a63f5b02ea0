import * as v from 'valibot';
import type { Store } from '../stores/store.js';

/** A store that has the part which the option's owner uses. */
export function storeOption(part: keyof Store): v.GenericSchema<Store> {
  return v.custom<Store>(
    (value) => typeof (value as Partial<Store> | null)?.[part] === 'function',
    'a store, such as redisStore(client)',
  );
}
