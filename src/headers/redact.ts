export const REDACTED = 'REDACTED';

/** `query` has no leading "?". Keys stay; a part with no "=" may be a bare token, so it goes whole. */
export function redactQuery(query: string): string {
  return query
    .split('&')
    .map((part) => part && `${part.slice(0, part.indexOf('=') + 1)}${REDACTED}`)
    .join('&');
}

/** The URL without its userinfo, query values and fragment, any of which may hold a secret. */
export function redactUrl(url: URL): string {
  const userinfo = url.username || url.password ? `${REDACTED}:${REDACTED}@` : '';
  const query = url.search && `?${redactQuery(url.search.slice(1))}`;
  return `${url.protocol}//${userinfo}${url.host}${url.pathname}${query}`;
}
