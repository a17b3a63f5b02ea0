/** What a forked service tells its parent. `json` is an OTLP export request. */
export type ServiceMessage =
  | { readonly kind: 'listening'; readonly url: string }
  | { readonly kind: 'traces' | 'metrics'; readonly json: string }
  | { readonly kind: 'export-failed'; readonly reason: string };

/** Resolves once the message is written, or the parent is found gone. */
export function tellParent(message: ServiceMessage): Promise<void> {
  return new Promise((resolve) => (process.send ? process.send(message, undefined, {}, () => resolve()) : resolve()));
}
