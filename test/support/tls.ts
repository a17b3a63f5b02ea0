import { generate } from 'selfsigned';

let made;

/** A key and a certificate for 127.0.0.1, made afresh for each test file. */
export async function certificate(): Promise<{ key: string; cert: string }> {
  made ??= generate([{ name: 'commonName', value: '127.0.0.1' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
  });
  const { private: key, cert } = await made;
  return { key, cert };
}
