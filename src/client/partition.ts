import type { Options } from 'got';
import type { Partition } from '../config/client-options.js';
import { digest } from '../stores/digest.js';

// A signed request's Authorization differs every time. These parameters name the signer: AWS, OAuth 1, Digest and others.
const SIGNER = /[ ,](?:Credential|oauth_token|username|keyId)="?([^\s",/]+)/;

/** Names the quota that a request draws on. It is a hash, so that no credential is kept, or reaches a store. */
export function partitionOf(options: Options, partition: Partition | false | undefined): string {
  const name = partition === false ? '' : ((partition && chosen(options, partition)) ?? credentials(options));
  return name && digest(name);
}

function chosen({ method, url, headers, context }: Options, partition: Partition): string | undefined {
  const name = partition({ method, url: url as URL, headers, context });
  if (name === undefined || typeof name === 'string') return name;
  throw new TypeError(
    `partition returned ${name === null ? 'null' : `a ${typeof name}`}, but it must return a string or undefined.`,
  );
}

const jars = new WeakMap<object, string>();
let jarCount = 0;

/** A jar's cookies change as the server likes, a load balancer's with every response. The jar is the session. */
function nameOf(jar: object): string {
  if (!jars.has(jar)) jars.set(jar, `jar ${++jarCount}`);
  return jars.get(jar) as string;
}

function credentials({ headers, cookieJar }: Options): string {
  const { authorization = '', 'x-api-key': key = '' } = headers;
  const cookie = cookieJar ? nameOf(cookieJar) : (headers.cookie ?? '');
  if (!authorization && !cookie && !key) return '';
  return `${SIGNER.exec(String(authorization))?.[1] ?? authorization}\n${cookie}\n${key}`;
}
