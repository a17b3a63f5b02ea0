/**
 * `message[key]`, for a hot path. Express gives each request and response a hidden class of its own, so every plain
 * read misses V8's inline cache and then pays to fill it. Reflect.get has no cache to fill.
 */
export const peek: <Message extends object, Key extends keyof Message>(message: Message, key: Key) => Message[Key] =
  Reflect.get;
