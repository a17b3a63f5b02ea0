import type { Classify } from './classify.js';
import type { OnExhausted } from './dead-letter.js';
import type { Destinations } from './destinations.js';
import type { Shutdown } from './shutdown.js';

/** What the calls of one client share, through every `.extend()` of it. */
export interface Client {
  readonly destinations: Destinations;
  readonly caller: string | undefined;
  readonly isShadow: () => boolean;
  readonly shutdown: Shutdown | undefined;
  readonly classify: Classify | undefined;
  readonly onExhausted: OnExhausted | undefined;
}
