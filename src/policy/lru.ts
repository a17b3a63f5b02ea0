import { LRUCache } from 'lru-cache';

/** A cache of at most `max` entries. It is bounded by size, since lru-cache's own `max` allocates every slot up front. */
export function growingLru<Value extends object>(
  max: number,
  dispose?: (value: Value, key: string) => void,
): LRUCache<string, Value> {
  return new LRUCache({ maxSize: max, sizeCalculation: () => 1, ...(dispose && { dispose }) });
}
