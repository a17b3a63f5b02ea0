import querystring from 'node:querystring';
import { CommandError, UsageError } from './command.js';

const ANSWER_WITHIN_MS = 60_000;
const TRACE_PAGE = /\/trace\/([\da-f]{1,32})\/?$/i;

export interface Search {
  readonly service: string | undefined;
  readonly sinceMs: number;
  readonly limit: number;
}

export interface Download {
  readonly body: AsyncIterable<Uint8Array>;
  /** The traces are the result of a search, which stops at the limit. */
  readonly searched: boolean;
}

/** Without its credentials and query. */
export const nameOf = (url: URL): string => url.origin + url.pathname.replace(/\/$/, '');

export const reasonOf = (error: unknown): string => {
  const { message, cause } = error as { message: string; cause?: NodeJS.ErrnoException };
  return cause?.message || cause?.code || message;
};

async function get(base: URL, path: string, query: Record<string, string> | string = ''): Promise<Response> {
  const url = new URL(base.origin);
  url.pathname = path;
  url.search = String(new URLSearchParams(query));
  // fetch refuses credentials in a URL.
  const credentials = Buffer.from(querystring.unescape(`${base.username}:${base.password}`)).toString('base64');
  const headers: Record<string, string> = base.username ? { authorization: `Basic ${credentials}` } : {};
  const waiting = new AbortController();
  const timer = setTimeout(() => waiting.abort(new Error('no answer in 60 s')), ANSWER_WITHIN_MS);
  try {
    return await fetch(url, { headers, signal: waiting.signal });
  } catch (error) {
    throw new CommandError(`Could not reach Jaeger at ${nameOf(base)}: ${reasonOf(error)}.`);
  } finally {
    clearTimeout(timer);
  }
}

/** The beginning of a body, which is all that a message needs. */
async function excerptOf({ body }: Response): Promise<string> {
  for await (const chunk of body ?? []) return Buffer.from(chunk).toString('utf8', 0, 300).trim();
  return '';
}

async function bodyOf(url: URL, response: Response): Promise<AsyncIterable<Uint8Array>> {
  if (response.ok && response.body) return response.body;
  throw new CommandError(`${nameOf(url)} answered ${response.status}: ${await excerptOf(response)}`);
}

async function knownServices(url: URL, root: string): Promise<string> {
  try {
    const { services } = (await (await get(url, `${root}/api/v3/services`)).json()) as { services: string[] };
    return ` It knows these services: ${services.toSorted().slice(0, 30).join(', ')}.`;
  } catch {
    // The list only improves a message.
    return '';
  }
}

/** Takes Jaeger's address, the address of its search page or of a trace's page, or one of its API's. */
export async function download(url: URL, { service: given, sinceMs, limit }: Search): Promise<Download> {
  const { pathname } = url;
  const traceId = TRACE_PAGE.exec(pathname)?.[1];
  if (traceId) {
    const response = await get(url, pathname.replace(TRACE_PAGE, `/api/traces/${traceId}`));
    return { body: await bodyOf(url, response), searched: false };
  }
  if (given === undefined && /\/api\/(v3\/)?traces\b/.test(pathname)) {
    return { body: await bodyOf(url, await get(url, pathname, url.search)), searched: false };
  }

  const root = pathname.replace(/(\/search|\/api(\/v3)?(\/traces)?)?\/?$/, '');
  const service = given ?? url.searchParams.get('service');
  if (!service) throw new UsageError(`A Jaeger URL needs --service.${await knownServices(url, root)}`);
  const untilMs = Date.now();
  const fromMs = Math.max(0, Math.round(untilMs - sinceMs));
  let response = await get(url, `${root}/api/v3/traces`, {
    'query.service_name': service,
    'query.start_time_min': new Date(fromMs).toISOString(),
    'query.start_time_max': new Date(untilMs).toISOString(),
    'query.num_traces': String(limit),
  });
  const absent = response.status === 404 || (response.ok && response.headers.get('content-type')?.includes('html'));
  if (absent) {
    if (/no traces found/i.test(await excerptOf(response))) {
      const problem = `Jaeger has no traces of "${service}" since ${new Date(fromMs).toISOString()}.`;
      throw new CommandError(`${problem} Check --service, or raise --since.${await knownServices(url, root)}`);
    }
    // Older releases, and other stores that imitate Jaeger, have only the UI's own API.
    const micros = { start: `${fromMs}000`, end: `${untilMs}000` };
    response = await get(url, `${root}/api/traces`, { service, ...micros, limit: String(limit) });
  }
  return { body: await bodyOf(url, response), searched: true };
}
