import { chromium } from 'playwright-core';
import { freePort, program, start } from './programs.js';

/** Jaeger 1.31 with its web UI and no traces. Resolves with its URL. */
export async function startJaegerQuery(): Promise<string> {
  const [port, grpc, admin] = [await freePort(), await freePort(), await freePort()];
  const args = [
    `--query.http-server.host-port=127.0.0.1:${port}`,
    `--query.grpc-server.host-port=127.0.0.1:${grpc}`,
    `--admin.http.host-port=127.0.0.1:${admin}`,
  ];
  await start(program('jaeger-query'), args, { port, env: { SPAN_STORAGE_TYPE: 'memory', JAEGER_DISABLED: 'true' } });
  return `http://127.0.0.1:${port}`;
}

/** Headless, and unable to resolve any name. */
export const launchChromium = () =>
  chromium.launch({
    executablePath: program('chromium'),
    args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });

/** Jaeger 2's Go module has no web UI, so Chromium loads that of Jaeger 1.31 and sends its API calls to `jaegerUrl`. */
export async function withJaegerUi(jaegerUrl, use: (page, uiUrl: string) => Promise<void>) {
  const uiUrl = await startJaegerQuery();
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 1060 } });
    page.setDefaultTimeout(60_000);
    await page.route(`${uiUrl}/api/**`, async (route) => {
      const response = await fetch(route.request().url().replace(uiUrl, jaegerUrl));
      await route.fulfill({ status: response.status, contentType: 'application/json', body: await response.text() });
    });
    await use(page, uiUrl);
  } finally {
    await browser.close();
  }
}
