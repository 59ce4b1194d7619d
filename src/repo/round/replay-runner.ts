import * as z from 'zod';
import type { Runner } from '../../measure/runner.js';
import { appendJsonl, readJsonl } from '../../system/jsonl.js';
import { sha256 } from '../../system/text.js';
import { samplesSchema } from '../state/records.js';
import { FORMAT_VERSION } from '../state/topic.js';

const schema = z.object({ job: z.string(), samples: samplesSchema });

interface ReplayOptions {
  file: string;
  /** Whatever else the samples depend on. */
  conditions: string;
  /** Whether to reuse the samples in the file. */
  resume: boolean;
  warn: (message: string) => void;
}

/**
 * A runner that replays the samples of the jobs that an interrupted round had finished. So no benchmark run is lost,
 * and a restart does not give a second chance to a candidate that was doing badly.
 */
export function replayRunner(runner: Runner, { file, conditions, resume, warn }: ReplayOptions): Runner {
  const earlier = resume ? readJsonl(file, { schema, version: FORMAT_VERSION, onTorn: warn }) : [];
  const finished = new Map(earlier.map(({ job, samples }) => [job, samples]));
  return {
    distributed: runner.distributed,
    width: () => runner.width(),
    close: () => runner.close(),
    async run(job, signal) {
      const key = sha256(JSON.stringify([conditions, job]));
      const known = finished.get(key);
      if (known) return known;
      const samples = await runner.run(job, signal);
      appendJsonl(file, { format_version: FORMAT_VERSION, job: key, samples });
      return samples;
    },
  };
}
