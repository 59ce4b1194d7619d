import { oneLine, pluralize } from '../../system/text.js';
import type { ScoredCandidate } from '../candidate.js';
import { LAYERS, type Layer } from '../defaults.js';
import type { Preview } from '../edit/preview.js';
import { describeFinding, type EditAnalysis } from '../edit/static-analysis.js';
import type { Basis, GateDecision, Proof } from '../store/decision-log.js';
import { dropsBelow, type FrontPoint } from '../store/pareto.js';

/** All that the gate looks at. */
export interface GateInput {
  candidate: ScoredCandidate;
  preview: Preview;
  analysis: EditAnalysis;
  front: readonly FrontPoint[];
  proof?: Proof | undefined;
  /** Where the execution's receipt and the ranking disagree. */
  mismatches?: string[];
  /** Default: all. */
  layers?: readonly Layer[] | undefined;
  allowUnproven?: boolean | undefined;
}

/** `fail` reverts, `flag` asks a person, `warn` only advises. */
interface LayerResult {
  status: 'pass' | 'warn' | 'flag' | 'fail' | 'skipped';
  notes: string[];
}

export interface GateResult {
  decision: GateDecision;
  basis: Basis | null;
  reason: string;
  blockers: string[];
  gate_layers: Partial<Record<Layer, LayerResult>>;
}

const CHECKS: Record<Layer, (input: GateInput) => LayerResult> = {
  schema: ({ mismatches = [] }) => layerResult('fail', mismatches),
  compile: ({ analysis }) => layerResult('fail', analysis.broken),
  lint: ({ analysis }) => layerResult('warn', analysis.introduced.map(describeFinding)),
  regression,
  review({ candidate: { recommendation, blockers } }) {
    if (recommendation === 'accept_for_execution') return layerResult('pass', []);
    const why = blockers.length > 0 ? `: ${blockers.join('; ')}` : '';
    return layerResult(recommendation === 'hold' ? 'flag' : 'fail', [`The ranking says ${recommendation}${why}`]);
  },
  human_review: (input) => layerResult('flag', [...input.analysis.flags, ...unexplainedCut(input)]),
};

/** The gate's decision. Pure. */
export function decideGate(input: GateInput): GateResult {
  const { preview, layers = LAYERS } = input;
  if (preview.status !== 'success') {
    const reason = `Nothing changed. ${preview.reason}`;
    return { decision: 'reject', basis: null, reason, blockers: [preview.reason], gate_layers: {} };
  }
  const results = LAYERS.map((layer) => ({ layer, chosen: layers.includes(layer), ...CHECKS[layer](input) }));
  const gate_layers = Object.fromEntries(
    results.map(({ layer, chosen, status, notes }) => [layer, { status: chosen ? status : 'skipped', notes } as const]),
  );
  const objections = results.filter(({ status }) => status === 'fail' || status === 'flag');
  const blockers = objections.flatMap(({ layer, notes }) => notes.map((note) => `${layer}: ${note}`));
  const decided = (decision: GateDecision, reason: string, basis: Basis | null = null): GateResult => {
    return { decision, basis, reason, blockers, gate_layers };
  };
  // A skipped layer cannot revert an edit, but cannot approve it either, so a person decides on its objection.
  const failed = objections.find(({ chosen, status }) => chosen && status === 'fail');
  if (failed) return decided('revert', `It failed the ${failed.layer} layer. ${failed.notes.join(' ')}`);
  const needed = objections.findLast(({ layer }) => layer === 'human_review') ?? objections[0];
  const won = input.proof?.verdict === 'pass' ? ` On tasks: ${input.proof.reason}` : '';
  if (needed) return decided('pending_promote', `A person must decide. ${asSentence(needed.notes.join('; '))}${won}`);
  const { analysis, allowUnproven } = input;
  const proof = layers.includes('regression') ? input.proof : undefined;
  if (analysis.repair) return decided('keep', 'It repairs a defect that check found.', 'repair');
  if (proof?.verdict === 'pass') return decided('keep', `Proven on tasks. ${proof.reason}`, 'tasks');
  if (allowUnproven && analysis.risk === 'low')
    return decided('keep', 'Unproven, but of low risk, as allowed.', 'unproven');
  const risk = allowUnproven ? ` Its risk is ${analysis.risk}, and --allow-unproven keeps only low.` : '';
  return decided('pending_promote', `Unproven. ${proof?.reason ?? 'It was not tried on tasks.'}${risk}`);
}

function regression({ analysis, front, proof }: GateInput): LayerResult {
  if (proof?.verdict === 'fail') return layerResult('fail', [proof.reason]);
  const drops = analysis.repair ? [] : dropsBelow(front, analysis.before.scores, analysis.after.scores);
  const notes = drops.map(({ dimension, best, score }) => `${dimension} falls from ${best} to ${score}.`);
  // Tasks say more about a skill than check's scores do, except about its security.
  const excused = proof?.verdict === 'pass' && drops.every(({ dimension }) => dimension !== 'security');
  return layerResult(excused ? 'flag' : 'fail', notes);
}

/** Tasks that pass without a sentence do not show that it was needless. Only a gain that the cut alone can explain does. */
function unexplainedCut({ analysis: { cuts }, proof }: GateInput): string[] {
  const passed = proof?.verdict === 'pass';
  const gained = passed && (proof.ground ? proof.ground === 'gain' : (proof.delta ?? 0) > 0);
  const [first, ...more] = passed && !gained ? cuts.changed : gained && cuts.isWholeEdit ? [] : cuts.dropped;
  if (first === undefined) return [];
  const others = more.length > 0 ? ` (and ${pluralize(more.length, 'more sentence')})` : '';
  return [`it cuts text, and no task shows whether that matters: "${oneLine(first, 120)}"${others}`];
}

function layerResult(status: LayerResult['status'], notes: string[]): LayerResult {
  return { status: notes.length > 0 ? status : 'pass', notes };
}

function asSentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.?$/, '.')}`;
}
