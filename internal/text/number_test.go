package text

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit/testenv"
)

func TestIntegersAreWrittenAsStrconvDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	values := []uint64{math.MaxUint64, 1 << 63, 1<<63 - 1}
	for _, p := range Pow10 {
		values = append(values, p-1, p, p+1, -p)
	}
	for i := range uint64(10_000) {
		values = append(values, i*10001, r.Uint64()>>r.IntN(64), -(r.Uint64() >> r.IntN(64)))
	}
	for _, v := range values {
		if got, want := string(AppendUint([]byte("x"), v)), "x"+strconv.FormatUint(v, 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		room := make([]byte, IntRoom)
		if got, want := string(room[:PutInt(room, int64(v))]), strconv.FormatInt(int64(v), 10); got != want || string(AppendInt(nil, int64(v))) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func bigOf(words []uint64) *big.Int {
	v := big.NewInt(int64(words[len(words)-1]))
	for _, word := range slices.Backward(words[:len(words)-1]) {
		v.Add(v.Lsh(v, 64), new(big.Int).SetUint64(word))
	}
	return v
}

func tenTo(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func TestDecimalsAreWrittenAsMathBigDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		words, scale := make([]uint64, 1<<r.IntN(3)), r.IntN(77)>>r.IntN(4)
		for i := range r.IntN(len(words) + 1) {
			words[i] = []uint64{r.Uint64() >> r.IntN(64), r.Uint64(), 0, 1 << 63, 1e19}[r.IntN(5)]
		}
		if r.IntN(2) == 0 {
			Negate(words)
		}
		exact := new(big.Rat).SetFrac(bigOf(words), tenTo(scale))
		want := exact.FloatString(scale)
		if got := string(AppendWideDecimal(nil, words, scale)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if got := string(AppendDecimal(nil, int64(words[0]), scale)); len(words) == 1 && got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		nearest, _ := exact.Float64()
		if got, ok := DecimalToFloat(words, scale, 64); !ok || got != nearest {
			t.Fatalf("%s is the float %v, want %v", want, got, nearest)
		}
		checkNumber(t, want, scale)
	}
}

func TestFloatsReadBackExactly(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.1: "0.1", 1e-6: "0.000001", 9e-7: "9e-07", 1e15 - 1: "999999999999999", -1e15: "-1e+15"} {
		if got := string(AppendFloat(nil, v, 64)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	r := rand.New(rand.NewPCG(5, 6))
	for range 10_000 {
		for size, v := range map[int]float64{64: math.Float64frombits(r.Uint64()), 32: float64(math.Float32frombits(r.Uint32()))} {
			if got, ok := ParseFloat(AppendFloat(nil, v, size), size); v-v == 0 && (!ok || got != v) {
				t.Fatalf("%v reads back as %v, %v", v, got, ok)
			}
		}
	}
}

var (
	plainDecimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)$`)
	plainFloat   = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
)

// checkNumber gives a text to every parser of numbers.
func checkNumber(t *testing.T, s string, scale int) {
	t.Helper()
	unsigned, err := strconv.ParseUint(s, 10, 64)
	if got, ok := ParseUint([]byte(s)); ok != (err == nil) || ok && got != unsigned {
		t.Fatalf("ParseUint(%q) = %d, %v", s, got, ok)
	}
	signed, err := strconv.ParseInt(s, 10, 64)
	if got, ok := ParseInt([]byte(s)); ok != (err == nil) || ok && got != signed {
		t.Fatalf("ParseInt(%q) = %d, %v", s, got, ok)
	}
	for _, size := range []int{32, 64} {
		want, err := strconv.ParseFloat(s, size)
		got, ok := ParseFloat([]byte(s), size)
		if plainFloat.MatchString(s) && (ok != (err == nil) || ok && math.Float64bits(got) != math.Float64bits(want)) ||
			!plainFloat.MatchString(s) && ok && got-got == 0 { // NaN and Inf are read, as AppendFloat writes them
			t.Fatalf("ParseFloat(%q, %d) = %v, %v", s, size, got, ok)
		}
	}
	checkDecimal(t, s, scale)
}

func checkDecimal(t *testing.T, s string, scale int) {
	t.Helper()
	var want *big.Int
	if plainDecimal.MatchString(s) {
		if exact, _ := new(big.Rat).SetString(s); exact.Mul(exact, new(big.Rat).SetInt(tenTo(scale))).IsInt() {
			want = exact.Num()
		}
	}
	if got, ok := ParseDecimal([]byte(s), scale); ok != (want != nil && want.IsInt64()) || ok && got != want.Int64() {
		t.Fatalf("ParseDecimal(%q, %d) = %d, %v; want %v", s, scale, got, ok, want)
	}
	for _, words := range [][]uint64{{1}, {1, 2}, {1, 2, 3, 4}} {
		bits := 64 * len(words)
		fits := want != nil && (want.BitLen() < bits || new(big.Int).Not(want).BitLen() < bits && want.Sign() < 0)
		if ok := ParseWideDecimal(words, []byte(s), scale); ok != fits || ok && bigOf(words).Cmp(want) != 0 {
			t.Fatalf("ParseWideDecimal(%q, %d) in %d bits = %v, %v; want %v", s, scale, bits, bigOf(words), ok, want)
		}
	}
}

var numberSeeds = []string{
	"", "-", "+", ".", "-.", "0", "-0", "-0.0", "+0.00", "0.00", "+1", "1.", ".5", "1.2.3", "--1", " 1", "1_0", "0x10", "1e3", "1e400", "1e39", "NaN", "-Inf",
	"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "18446744073709551615",
	"18446744073709551616", "99999999999999999999", "000000000000000000000000000012.50", "999999999999999", "0.30000000000000004",
	"-170141183460469231731687303715884105728", "170141183460469231731687303715884105728", strings.Repeat("9", 78),
}

func TestParsersAgreeWithStrconvAndMathBig(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 5000 {
		s := fmt.Sprintf("%d.%0*d", int64(r.Uint64())>>r.IntN(64), r.IntN(5), r.Uint64()>>r.IntN(70))
		if r.IntN(4) == 0 {
			s = mutate(r, numberSeeds[r.IntN(len(numberSeeds))])
		}
		checkNumber(t, s[:len(s)-r.IntN(len(s)/2+1)], r.IntN(22))
	}
}

// mutate replaces, inserts or deletes a character.
func mutate(r *rand.Rand, s string) string {
	const alphabet = "0123456789012.-+:/ TZe"
	at, c := r.IntN(len(s)+1), r.IntN(len(alphabet))
	return s[:at] + alphabet[c:c+min(r.IntN(4), 1)] + s[min(at+min(r.IntN(4), 1), len(s)):]
}

func FuzzNumber(f *testing.F) {
	for _, s := range numberSeeds {
		f.Add(s, uint8(0))
		f.Add(s, uint8(2))
	}
	f.Fuzz(func(t *testing.T, s string, scale uint8) { checkNumber(t, s, int(scale)%77) })
}

func TestNothingAllocates(t *testing.T) {
	buf := make([]byte, 0, 200)
	n := testenv.Allocs(10, func() {
		words := [4]uint64{1, 2, 3, 4}
		ParseWideDecimal(words[:], AppendWideDecimal(buf, words[:], 30), 30)
		ParseDecimal(AppendDecimal(buf, -12345, 20), 20)
		ParseInt(AppendInt(buf, math.MinInt64))
		ParseFloat(AppendFloat(buf, math.Pi, 64), 64)
		ParseDateTime(AppendDateTime(buf, 1, 2, 9))
		ParseUUID(AppendUUID(buf, [16]byte{}))
	})
	if n != 0 {
		t.Errorf("%v allocations", n)
	}
}
