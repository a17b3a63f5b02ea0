export const REDACTED = 'REDACTED';

const KEY = /^[^=]*=(?=[^=])/;

/** `query` has no leading "?". Keys stay; a part with no value may be a bare token, padded or not, so it goes whole. */
export function redactQuery(query: string): string {
  return query
    .split('&')
    .map((part) => part && `${KEY.exec(part)?.[0] ?? ''}${REDACTED}`)
    .join('&');
}

/** The URL without its userinfo, query values and fragment, any of which may hold a secret. */
export function redactUrl(url: URL): string {
  const userinfo = url.username || url.password ? `${REDACTED}:${REDACTED}@` : '';
  const query = url.search && `?${redactQuery(url.search.slice(1))}`;
  return `${url.protocol}//${userinfo}${url.host}${url.pathname}${query}`;
}

const URL_IN_TEXT = /\b(?:http|redis|valkey)s?:\/\/[^\s"]+/g;

export const redactText = (text: string): string =>
  text.replace(URL_IN_TEXT, (url) => {
    if (!/[?@#]/.test(url)) return url;
    return URL.canParse(url) ? redactUrl(new URL(url)) : 'an invalid URL';
  });
