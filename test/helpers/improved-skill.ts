// A skill that needs a repair, and a scripted model whose second proposal improves it.
import { append, proposal, TIDY } from './skill.js';

export const BROKEN = TIDY.replace('tables. Use', 'tables: use');
export const REPAIRED = BROKEN.replace(/Tidies.*/, '"$&"');
export const IMPROVED = `${REPAIRED}\n## cure\n\nMind the cure.\n`;

// The first edit adds a broken link and is rejected, which steers the retry. The second is proven and kept.
const harm = { execution_plan: append('## See\n\n[This](gone.md)') };
const edits = [proposal('harm', 'add_code_examples', harm), proposal('cure', 'add_guardrail')];
const reply = (candidates) => JSON.stringify({ output: { candidates }, usage: { cost_usd: 0.01 } });
export const IMPROVING_SCRIPT = `read -r request
case $request in
  *'has just failed'*) printf '%s\\n' '${reply(edits)}'; exit ;;
  *'"role":"skill_proposer"'*) printf '%s\\n' '${reply(edits.slice(0, 1))}'; exit ;;
  *'Mind the cure'*) answer=Right ;;
  *) answer=Nope ;;
esac
echo '{"output": {"text": "'$answer'"}, "usage": {"cost_usd": 0.01}}'
`;
