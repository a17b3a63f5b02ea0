const MAX_PATH_LENGTH = 200;
// A segment with a digit is taken for an id, but for a version such as "v2".
const ID_SEGMENT = /\/(?!v\d+(?:\/|$))[^/\d]*\d[^/]*/g;

/** Names a route: the method and the path, with ids folded so that calls to one handler share their fate. */
export function routeKey(method: string, path: string): string {
  return `${method} ${path.slice(0, MAX_PATH_LENGTH).replace(ID_SEGMENT, '/*')}`;
}
