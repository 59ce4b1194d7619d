# A `command:` agent that starts in a millisecond, for a repository whose score is a.txt + b.txt + c.txt.
# In each round entrant 1 wins, entrant 2 wins on top of it, and entrant 3 loses.
# With BREAKS set, entrant 3 fails the guard instead, and its repair wins.
# Each call that has done its work is added to the file $1.
log=$1
set -- $(sed -E 's/^.{0,20}"role":"([a-z]+)".*"context":\{"round":([0-9]+)(,"entrant":([0-9]+))?.*/\1 \2 \4/')
role=$1 round=$2 entrant=$3

# A second try finds the first one's edit. With ONCE set, it starts from the commit all the same.
add() { { [ -z "$ONCE" ] || git checkout -q -- "$1"; } && read -r number <"$1" && echo $((number + $2)) >"$1"; }

case $role$entrant in
  executor1 | entrant1) add a.txt -3 ;;
  executor2 | entrant2) add b.txt -2 ;;
  executor3 | entrant3) if [ -z "$BREAKS" ]; then add c.txt 1; else add c.txt $((round == 1 ? -100 : 99)); fi ;;
esac

case $role in
  researcher) output='"repo_analysis_summary": "Three numbers are added up.", "ideas": []' ;;
  architect) output='"verdict": "approve", "feedback": "Fine.", "structural_concerns": []' ;;
  critic) output='"verdict": "approved", "rejection_reason": null, "h001_hypothesis_count": "pass", "history_aware": "pass"' ;;
  executor) output='"summary": "Done."' ;;
  auditor) output='"verdict": "sound", "reason": "It is real."' ;;
  *)
    output='"hypothesis": "Idea '$round.$entrant'", "approach_family": "optimization/idea_'${round}_$entrant'"'
    output=$output', "target_files": ["a.txt"], "steps": [{"step": 1, "file": "a.txt", "change": "Lower it."}]'
    output=$output', "expected_outcome": {"metric": "primary", "estimated_impact": "1%", "rationale": "Less is less."}'
    output=$output', "history_reference": {"builds_on": "none", "avoids": "none"}'
    ;;
esac
echo "round_$round/$role${entrant:+_$entrant}" >>"$log"
echo '{"output": {'"$output"'}, "usage": {"cost_usd": 0.01}}'
