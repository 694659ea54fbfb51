package convert

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
)

// An exactType holds the multiples of 10^-Scale from least to most.
type exactType struct {
	frame.Type
	least, most *big.Int
}

func tenTo(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func drawExactType(r *rand.Rand) exactType {
	one := big.NewInt(1)
	if r.IntN(2) == 0 {
		precision := 1 + r.IntN([]int{18, 38, 76}[r.IntN(3)])
		most := new(big.Int).Sub(tenTo(precision), one)
		return exactType{frame.Decimal(precision, r.IntN(precision+1)*r.IntN(2)), new(big.Int).Neg(most), most}
	}
	width := r.IntN(4)
	if r.IntN(2) == 0 {
		end := new(big.Int).Lsh(one, 8<<width)
		return exactType{kind([]frame.Kind{frame.Uint8, frame.Uint16, frame.Uint32, frame.Uint64}[width]), new(big.Int), end.Sub(end, one)}
	}
	end := new(big.Int).Lsh(one, 8<<width-1)
	return exactType{kind([]frame.Kind{frame.Int8, frame.Int16, frame.Int32, frame.Int64}[width]), new(big.Int).Neg(end), end.Sub(end, one)}
}

func (e exactType) holds(v *big.Rat) bool {
	unscaled := new(big.Rat).Mul(v, new(big.Rat).SetInt(tenTo(e.Scale)))
	return unscaled.IsInt() && unscaled.Num().Cmp(e.least) >= 0 && unscaled.Num().Cmp(e.most) <= 0
}

// drawNear returns a value at or beside one of the type's ends, or some way towards zero.
func (e exactType) drawNear(r *rand.Rand) *big.Rat {
	unscaled := new(big.Int).Set([]*big.Int{e.least, e.most}[r.IntN(2)])
	if r.IntN(3) > 0 {
		unscaled.Rsh(unscaled, uint(r.IntN(unscaled.BitLen()+1)))
	}
	if unscaled.Add(unscaled, big.NewInt(r.Int64N(3)-1)); r.IntN(2) == 0 {
		return new(big.Rat).SetInt(unscaled.Quo(unscaled, tenTo(e.Scale)))
	}
	return new(big.Rat).SetFrac(unscaled, tenTo(e.Scale))
}

func TestExactNumbersAreCastExactlyUpToTheFirstMisfit(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for range 1500 {
		from, to := drawExactType(r), drawExactType(r)
		src, dst := newColumn(from.Type), newColumn(to.Type)
		var want []string // for the rows before the first misfit
		for rows := 1 + r.IntN(40); src.Len() < rows; {
			v := []exactType{from, to}[r.IntN(2)].drawNear(r)
			switch fitting := len(want) == src.Len(); {
			case r.IntN(10) == 0:
				if src.AppendNull(); fitting {
					want = append(want, "NULL")
				}
			case from.holds(v) && (to.holds(v) || r.IntN(8) == 0):
				if err := AppendParsed(src, []byte(v.FloatString(from.Scale))); err != nil {
					t.Fatal(err)
				}
				if fitting && to.holds(v) {
					want = append(want, v.FloatString(to.Scale))
				}
			}
		}
		n, err := Cast(dst, src, Exact)
		got := make([]string, dst.Len())
		for i := range got {
			if got[i] = string(dst.AppendText(nil, i)); dst.IsNull(i) {
				got[i] = "NULL"
			}
		}
		if n != len(want) || (err == nil) != (n == src.Len()) || strings.Join(got, " ") != strings.Join(want, " ") {
			t.Fatalf("%v to %v: %d of %d rows, %v:\n got %v\nwant %v", from.Type, to.Type, n, src.Len(), err, got, want)
		}
	}
}
