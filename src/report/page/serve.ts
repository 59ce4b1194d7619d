import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { errorCode, messageOf, PawlError } from '../../system/errors.js';

export interface LivePage {
  /** Changes when the page would. */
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
export async function serve(site: LivePage, port: number): Promise<{ url: string; server: Server }> {
  let latest: { version: string; page: Promise<string> } | undefined;
  const answer = async ({ method, url, headers }: IncomingMessage): Promise<[number, string, string?]> => {
    // A name that a stranger's DNS points at 127.0.0.1 would let that stranger's pages read the report.
    if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(headers.host ?? ''))
      return [403, 'Open the report at 127.0.0.1 or localhost.'];
    if (method !== 'GET' && method !== 'HEAD') return [405, 'The report is read-only.'];
    if (url !== '/' && url !== '/version') return [404, 'The report is at /.'];
    const version = await site.version();
    if (url === '/version') return [200, version];
    if (latest?.version !== version) latest = { version, page: site.render(version) };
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
  await new Promise<void>((resolve, reject) => {
    server.once('error', (error) =>
      reject(
        errorCode(error) === 'EADDRINUSE'
          ? new PawlError(`Port ${port} is in use. Choose another with --port.`)
          : error,
      ),
    );
    server.listen(port, '127.0.0.1', resolve);
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, server };
}
