import { listRefs, type RefUpdate, updateRefs } from '../../git/refs.js';
import type { Topic } from './topic.js';

// Commits that pawl measures before any branch or tag has them. A ref keeps `git gc --prune=now` from removing each.

/** `finish` may run while a round is interrupted, so the two keep their commits apart. */
type Holder = 'round' | 'finish';

function prefixOf({ slug }: Topic, holder: Holder): string {
  return `refs/pawl/held/${slug}/${holder}`;
}

export async function holdCommit(topic: Topic, holder: Holder, commit: string): Promise<void> {
  await updateRefs(topic.repo, [{ ref: `${prefixOf(topic, holder)}/${commit}`, to: commit }], 'hold a commit');
}

/** The updates that delete those refs again. */
export async function releaseUpdates(topic: Topic, holder: Holder): Promise<RefUpdate[]> {
  return [...(await listRefs(topic.repo, [prefixOf(topic, holder)])).keys()].map((ref) => ({ ref, to: null }));
}
