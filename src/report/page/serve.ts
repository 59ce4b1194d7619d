import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { errorCode, messageOf, PawlError } from '../../system/errors.js';

export interface LivePage {
  /** Changes whenever the page's content changes. */
  version(): Promise<string>;
  render(version: string): Promise<string>;
}

const HEADERS = {
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
  'cross-origin-resource-policy': 'same-origin',
};

/** Serves one live page, read-only, on loopback. Port 0 takes a free one. */
export async function serve(livePage: LivePage, port: number): Promise<{ url: string; server: Server }> {
  let latest: { version: string; page: Promise<string> } | undefined;
  const answer = async ({ method, url, headers }: IncomingMessage): Promise<[number, string, string?]> => {
    // Guards against DNS rebinding: a website that points its own name at 127.0.0.1 could otherwise read the report.
    if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(headers.host ?? ''))
      return [403, 'Open the report at 127.0.0.1 or localhost.'];
    if (method !== 'GET' && method !== 'HEAD') return [405, 'The report is read-only.'];
    if (url !== '/' && url !== '/version') return [404, 'The report is at /.'];
    const version = await livePage.version();
    if (url === '/version') return [200, version];
    if (latest?.version !== version) latest = { version, page: livePage.render(version) };
    return [200, await latest.page, 'text/html'];
  };
  const server = createServer((request, response) => {
    void answer(request)
      .catch((error: unknown): [number, string, string?] => {
        latest = undefined;
        return [500, messageOf(error)];
      })
      .then(([status, body, type = 'text/plain']) =>
        response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body),
      );
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: unknown) => {
    if (errorCode(error) !== 'EADDRINUSE') throw error;
    throw new PawlError(`Port ${port} is in use. Choose another with --port.`);
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, server };
}
