import { once } from 'node:events';
import http from 'node:http';

const servers = new Set<any>();

afterEach(async () => {
  for (const server of servers) {
    server.closeAllConnections?.();
    server.close();
  }
  servers.clear();
});

/** Binds a server, or a request listener such as an Express app, to loopback until the test ends. */
export async function listen(app, scheme = 'http') {
  const server = typeof app === 'function' ? http.createServer(app) : app;
  servers.add(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, url: `${scheme}://127.0.0.1:${server.address().port}` };
}

/** Waits for a condition that another part of the process brings about. */
export async function until(condition, timeoutMs = 10_000) {
  const startedAt = performance.now();
  while (!(await condition())) {
    if (performance.now() - startedAt > timeoutMs) throw new Error(`Still not true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}
