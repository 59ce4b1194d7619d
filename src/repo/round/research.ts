import * as z from 'zod';
import { gainOf } from '../../measure/score.js';
import { asPawlError } from '../../system/errors.js';
import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { researcherPrompt, type Stage } from '../prompts/researcher.js';
import { type Research, researchReply } from '../replies.js';
import { FORMAT_VERSION, roundFile } from '../state/topic.js';
import type { Round } from './context.js';

const BRIEFS_RECALLED = 5;
const titlesSchema = z.object({ ideas: z.array(z.object({ title: z.string() })) });

/** Calls the researcher. If the call fails, the planners work from the history alone. */
export async function research(round: Round): Promise<Research | undefined> {
  round.enter('research');
  const prompt = researcherPrompt(round.briefing, stageOf(round), earlierIdeas(round));
  const answer = await round.explore({ role: 'researcher', prompt, reply: researchReply });
  if (!answer.ok) {
    if (answer.kind !== 'budget')
      round.session.warn(`Research failed, so the planners go on from the history: ${answer.message}`);
    return undefined;
  }
  const brief = {
    format_version: FORMAT_VERSION,
    iteration: round.number,
    researcher_id: 'researcher',
    ...answer.value,
  };
  writeJson(roundFile(round.session.topic.paths.research_briefs_dir, round.number), brief);
  return answer.value;
}

function stageOf({ session, settings, briefing }: Round): Stage {
  const recent = session.store.history.slice(-2).map(({ winner }) => winner?.approach_family.split('/')[0]);
  const { target_value: target, benchmark_direction: direction } = settings;
  if (recent.length === 0) return 'start';
  const { baseline, incumbent } = briefing;
  if (target !== null && gainOf(direction, incumbent.score, target) < 0.1 * gainOf(direction, baseline.score, target))
    return 'near_target';
  if (recent.length < 2 || recent[0] !== recent[1]) return 'under_way';
  return recent[0] === undefined ? 'stuck' : 'streak';
}

function earlierIdeas({ session, number }: Round): string[] {
  const titles: string[] = [];
  for (let earlier = Math.max(1, number - BRIEFS_RECALLED); earlier < number; earlier++) {
    try {
      const file = roundFile(session.topic.paths.research_briefs_dir, earlier);
      const brief = readStored(file, titlesSchema, FORMAT_VERSION, 'It is left out of the research.');
      titles.push(...(brief?.ideas.slice(0, 8).map(({ title }) => title) ?? []));
    } catch (error) {
      const known = asPawlError(error);
      if (!known) throw error;
      session.warn(known.message);
    }
  }
  return [...new Set(titles)];
}
