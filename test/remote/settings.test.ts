import { expect, it } from 'vitest';
import { parseAddress, readQueueTiming } from '../../src/remote/settings.js';

it('reads every part of a URL, and shows it without the login', () => {
  expect(parseAddress('rediss://me:p%2Fw@[::1]:7000/3')).toEqual({
    shown: 'rediss://[::1]:7000/3',
    host: '::1',
    port: 7000,
    db: 3,
    tls: true,
    username: 'me',
    password: 'p/w',
  });
  expect(parseAddress('redis://localhost')).toMatchObject({ port: 6379, db: 0, tls: false, password: undefined });
});

it.each([
  'localhost:6379',
  'http://:hunter2@localhost',
  'redis://:hunter2/x@localhost',
  'redis://me:12#hunter2@localhost',
  'redis://:hunter2%@localhost',
  'redis://localhost?password=hunter2',
])('refuses %s without quoting it', (url) => {
  expect(() => parseAddress(url)).toThrow(/^The queue's URL is not valid(?!.*(hunter2|localhost))/);
});

it('refuses a lock time that is not a number of seconds', () => {
  process.env.PAWL_QUEUE_LOCK_S = '30s';
  expect(readQueueTiming).toThrow('PAWL_QUEUE_LOCK_S is "30s"');
});
