/** In calling order. */
export const ROLES = ['web', 'orders', 'inventory'] as const;
export type Role = (typeof ROLES)[number];

/** What a chain's services are built with: plain got and Express, or stormbrake's client and middleware. */
export const VARIANTS = ['stock', 'stormbrake'] as const;
export type Variant = (typeof VARIANTS)[number];

export const TITLE: Record<Variant, string> = { stock: 'stock got', stormbrake: 'stormbrake' };

/** Every service answers `GET /items/:id`. */
export const ITEMS_PATH = '/items';
export const HEALTH_PATH = '/healthz';
export const FAULT_PATH = '/fault';
export const TRACE_ID_HEADER = 'x-trace-id';

/** The two chains need different names, or a tracing backend would show them as one. */
export function serviceName(variant: Variant, role: Role): string {
  return variant === 'stock' ? `stock-${role}` : role;
}

export function perVariant<Value>(make: (variant: Variant) => Value): Record<Variant, Value> {
  return { stock: make('stock'), stormbrake: make('stormbrake') };
}
