package votefile

import (
	"errors"
	"fmt"
	"strings"

	"gauntlet/internal/platform/rowfile"
)

// winnerByWord has the words for outcomes, as [rowfile.Fold] leaves them.
var winnerByWord = byFoldedName(map[Winner]string{
	A:       "model_a a left leftvote",
	B:       "model_b b right rightvote",
	Tie:     "tie draw tievote both_good tie_(inconsistent)",
	BothBad: "both_bad tie_(bothbad) bothbad_vote",
})

// winner reads the outcome between models a and b, from one column or from one for each outcome.
func (r *rowReader) winner(a, b string) (Winner, error) {
	if r.columns[fieldWinner] == "" {
		return r.markedWinner()
	}
	if winner := commonWinner(r.cells[fieldWinner]); winner != "" && !r.models.likeOutcome {
		return winner, nil
	}
	winner, err := parseWinner(r.cells[fieldWinner], a, b)
	if err != nil {
		return "", r.bad(fieldWinner, err)
	}
	return winner, nil
}

// parseWinner reads a word for an outcome, or the name of a or b.
func parseWinner(cell, a, b string) (Winner, error) {
	cell = clean(cell)
	byWord, byName := winnerByWord[rowfile.Fold(cell)], namedWinner(cell, a, b)
	switch {
	case byWord == "" && byName == "":
		return "", fmt.Errorf("is not an outcome: write model_a, model_b, tie, both_bad, %s or %s", rowfile.Quote(a), rowfile.Quote(b))
	case byWord == "":
		return byName, nil
	case byName != "" && byName != byWord && a != b:
		return "", errors.New("is both an outcome and a model's name: write outcomes as model_a and model_b, or rename the model")
	}
	return byWord, nil
}

// commonWinner spares nearly every row the cost of [parseWinner].
func commonWinner(cell string) Winner {
	switch cell {
	case "model_a", "left":
		return A
	case "model_b", "right":
		return B
	case "tie":
		return Tie
	case "tie (bothbad)", "both_bad":
		return BothBad
	}
	return ""
}

func namedWinner(name, a, b string) Winner {
	isA, isB := strings.EqualFold(name, a), strings.EqualFold(name, b)
	switch {
	case name == a, isA && !isB:
		return A
	case name == b, isB && !isA:
		return B
	}
	return ""
}

// markedWinner reads the outcome whose column holds a 1.
func (r *rowReader) markedWinner() (Winner, error) {
	var winner Winner
	marks := 0
	for i, f := range [...]field{fieldAWon, fieldBWon, fieldTied} {
		if marked, err := parseMark(r.cells[f], false); err != nil {
			return "", r.bad(f, err)
		} else if marked {
			winner, marks = [...]Winner{A, B, Tie}[i], marks+1
		}
	}
	if marks != 1 {
		return "", fmt.Errorf("%d of winner_model_a, winner_model_b and winner_tie are 1: mark exactly one", marks)
	}
	return winner, nil
}
