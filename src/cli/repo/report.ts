import { once } from 'node:events';
import { liveReport, writeReport } from '../../api/report-repo.js';
import { openTopic } from '../../repo/state/topic.js';
import { serve } from '../../report/page/serve.js';
import { UsageError } from '../../system/errors.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, print, printJson } from '../terminal/output.js';
import type { TopicFlags } from './topic-flags.js';

export async function report(flags: TopicFlags & { serve?: boolean; port?: number }): Promise<void> {
  const { port = 0 } = flags;
  if (!Number.isInteger(port) || port < 0 || port > 65_535)
    throw new UsageError(`--port is ${port}. Give a whole number up to 65535.`);
  if (flags.port !== undefined && !flags.serve) throw new UsageError('--port goes with --serve.');
  const topic = await openTopic(flags, note);
  const written = await writeReport(topic);
  if (!flags.serve) return flags.json ? printJson(written) : print(written.report);
  const { url, server } = await serve(liveReport(topic), port);
  await interruptible((signal) => {
    if (flags.json) printJson({ ...written, url });
    else print(url);
    note('The page follows the loop. Ctrl-C stops serving.');
    return once(signal, 'abort');
  });
  server.close();
  server.closeAllConnections();
}
