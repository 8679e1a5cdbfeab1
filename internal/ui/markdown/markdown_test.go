package markdown

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/ui/display"
)

var sgr = regexp.MustCompile("\x1b\\[([0-9;]*)m")

func fixed(columns int) func() int { return func() int { return columns } }

func render(text string, columns int, colour bool) []string {
	r := New(fixed(columns), colour)
	return append(r.Write(text), r.Flush()...)
}

// legible writes SGR codes as <1;4> and <0>.
func legible(rows []string) string { return sgr.ReplaceAllString(strings.Join(rows, "\n"), "<$1>") }

func TestInline(t *testing.T) {
	for text, want := range map[string]string{
		"a **b** *c* _d_ ***e*** ~~f~~": "a <1>b<0> <3>c<0> <3>d<0> <1;3>e<0> <9>f<0>",
		"**a *b* c**":                   "<1>a <0><1;3>b<0><1> c<0>",
		"***a** b*":                     "<1;3>a<0><3> b<0>",
		"**a *b***":                     "<1>a <0><1;3>b<0>",
		"**use *args**":                 "<1>use *args<0>",
		"**Note:** x, __two words__":    "<1>Note:<0> x, <1>two words<0>",
		"这是**重点**内容":                    "这是<1>重点<0>内容",
		"`a *b* c` and `` ` ``":         "<36>a *b* c<0> and <36>`<0>",
		"**`a**b`**":                    "<1;36>a**b<0>",
		`\*a\* \_`:                      "*a* _",
		"[the *docs*](http://a/b_(c)).": "<4>the <0><3;4>docs<0> <2>(http://a/b_(c))<0>.",
		"[http://a](http://a)":          "<4>http://a<0>",
		"![a cat](cat.png)":             "<4>a cat<0> <2>(cat.png)<0>",
		"# One\n### Three `x`":          "<1;4>One<0>\n<1>Three <0><1;36>x<0>",
	} {
		if got := legible(render(text, 80, true)); got != want {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestWhatIsNoMarkStays(t *testing.T) {
	for _, text := range []string{
		"snake_case_name and _private_name", "a * b * c", "2*3*4 and 2**8 + 3**2", "__init__.py",
		"**unclosed and `open", "*args, **kwargs", "src/*.go and lib/*.md", "**/*.go", "~/a and ~/b",
		`C:\Users\me and \\host and \d+\.`, "handlers[0](x) and [1] (2) and [open](", "#hashtag", "#", "-1 and +1",
		"1.5 times", ">= 3", "a | b", "| no table", "Wow! <b>&amp;</b>", "    indented  *code*",
	} {
		if got := legible(render(text, 80, true)); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestBlocks(t *testing.T) {
	border := strings.Repeat("─", 20)
	for name, c := range map[string]struct{ text, want string }{
		"words":       {"one two three four f five six seven", "one two three four f\nfive six seven"},
		"a long word": {"see " + strings.Repeat("x", 25), "see\n" + strings.Repeat("x", 20) + "\nxxxxx"},
		"wide":        {"一二三四五六七八九十。百", "一二三四五六七八九\n十。百"},
		"combining":   {strings.Repeat("e\u0301", 21), strings.Repeat("e\u0301", 20) + "\ne\u0301"},
		"gaps":        {"\n\na\n\n\n\nb  \nc\n\n", "a\n\nb\nc"},
		"plain marks": {"## Use `x`\n**a** ~~b~~", "## Use `x`\na ~~b~~"},
		"lists": {
			"- one two three four five\n    - six seven eight nine\n\t\t* ten\n- [x] done\n\n  more\nout",
			"• one two three four\n  five\n  ◦ six seven eight\n    nine\n    • ten\n• [x] done\n\n  more\nout",
		},
		"numbers":            {"9. a\n  - b\n10) one two three four", "9. a\n   • b\n10) one two three\n    four"},
		"quotes":             {"> one two three four five\n>\n> > - a\nb", "│ one two three four\n│ five\n│\n│ │ • a\nb"},
		"rules":              {"---\n* * *", border + "\n" + border},
		"code":               {"```go\n\tif *a* { // a long line, not wrapped\n\n\n# b\n```\nc", "── go " + border[18:] + "\n\tif *a* { // a long line, not wrapped\n\n\n# b\n" + border + "\nc"},
		"code in a list":     {"1. a\n   ```\n   b\n     c\n   ```\n2. d", "1. a\n" + border + "\nb\n  c\n" + border + "\n2. d"},
		"code in a quote":    {"> ~~~\n> a\nb", border + "\na\n" + border + "\nb"},
		"a fence in a fence": {"````\n```\na\n```", border + "\n```\na\n```\n" + border},
		"a table": {
			"| a | num | c |\n|---|--:|:-:|\n| 日本 | 1 | `x|y` |\n| \\| |\nafter",
			"a    │ num │   c\n─────┼─────┼──────\n日本 │   1 │ `x|y`\n|    │     │\nafter",
		},
		"a table without edges": {"a | b\n--|--\n1 | 2 | 3", "a │ b │\n──┼───┼──\n1 │ 2 │ 3"},
		"a wide table": {
			"| a | b |\n|---|---|\n| **far** too wide to fit | x |\n| c | d |",
			"a                │ b\n─────────────────┼──\nfar too wide to  │ x\nfit              │\n─────────────────┼──\nc                │ d",
		},
		"too many columns": {
			"a | b | c\n-|-|-\nfirst one | second one | third",
			"a | b | c\n-|-|-\nfirst one | second one | third",
		},
	} {
		if diff := cmp.Diff(c.want, legible(render(c.text, 20, false))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEachRowHasItsOwnColours(t *testing.T) {
	got := legible(render("**one two three**\n```diff\n--- a\n@@ x\n-b\n+c\n d\n```", 10, true))
	want := "<1>one two<0>\n<1>three<0>\n<2>── diff ──<0>\n<1>--- a<0>\n<36>@@ x<0>\n<31>-b<0>\n<32>+c<0>\n d\n<2>──────────<0>"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFullRowsAreFinalAtOnce(t *testing.T) {
	columns := 12
	r := New(func() int { return columns }, false)
	step := func(text, final, pending string) {
		t.Helper()
		if got, rest := legible(r.Write(text)), legible(r.Pending()); got != final || rest != pending {
			t.Errorf("after %q: final %q and pending %q, want %q and %q", text, got, rest, final, pending)
		}
	}
	step("- one two", "", "• one two")
	step(" three", "• one two", "  three")
	step(" **four", "", "  three\n  **four")
	step("** five", "  three four", "  five")
	columns = 30
	step(" six seven eight\n", "  five six seven eight", "")
	step("|a|\n|-|\n|b|", "", "a\n─\nb")
	if got := legible(r.Flush()); got != "a\n─\nb" {
		t.Errorf("the end is %q", got)
	}
	step("\nnext\n", "next", "")
}

func TestLittleIsHeldBack(t *testing.T) {
	r := New(fixed(80), true)
	if rows := r.Write("An *unclosed " + strings.Repeat("word ", 400)); len(rows) < 24 || len(r.Pending()) != 1 {
		t.Errorf("%d rows are final and %d pending", len(rows), len(r.Pending()))
	}
	r.Write("\n|a|\n|-|\n" + strings.Repeat("|b|\n", 100))
	if pending, rows := len(r.Pending()), len(r.Flush()); pending != maxPending || rows != 102 {
		t.Errorf("%d of a table's %d rows were pending", pending, rows)
	}
}

var (
	words = []string{
		" ", " ", " ", "  ", "\t", "word", "a", "snake_case", "extraordinarily", "*", "**", "***", "_", "__", "~~", "`", "``",
		`\`, "[", "](", ")", "!", "[a b](c)", "**b c**", "日本語", "。", "e\u0301", "\u0301", "👩\u200d👧", "⚠", "\ufe0f", "🇩🇪",
		"\u00a0", "\n", "\n- ", "\n  - ", "\n12. ", "\n> ", "\n# ", "\n\n", "- ", "> ", "---", "=",
	}
	verbatim = []string{"|", " | ", "\n```", "\n```diff\n", "\n~~~\n", "\n| a | b |\n|---|:-:|\n", "\n    ", "\xff", "\xe6"}
)

func randomText(random *rand.Rand, parts []string) string {
	var text strings.Builder
	oneLine := random.IntN(20) == 0 // long enough for a marker to be out of reach
	for range random.IntN(map[bool]int{false: 80, true: 800}[oneLine]) {
		if part := parts[random.IntN(len(parts))]; !oneLine || !strings.Contains(part, "\n") {
			text.WriteString(part)
		}
	}
	return text.String()
}

func TestPiecesDoNotMatter(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		checkPieces(t, randomText(random, slices.Concat(words, verbatim)), seed)
	}
}

func FuzzPieces(f *testing.F) {
	f.Add(strings.Join(slices.Concat(words, verbatim), ""), uint64(1))
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		checkPieces(t, strings.ReplaceAll(text, "\x1b", ""), seed)
	})
}

func checkPieces(t *testing.T, text string, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	columns, colour, most := 1+random.IntN(50), random.IntN(2) == 0, 1+random.IntN(12)
	r := New(fixed(columns), colour)
	var rows []string
	for rest := text; rest != ""; {
		n := min(len(rest), 1+random.IntN(most))
		rows, rest = append(rows, r.Write(rest[:n])...), rest[n:]
		if random.IntN(4) == 0 {
			r.Pending()
		}
	}
	rows = append(rows, r.Flush()...)
	if diff := cmp.Diff(render(text, columns, colour), rows); diff != "" {
		t.Fatalf("seed %d, %d columns, %q (-whole +pieces):\n%s", seed, columns, text, diff)
	}
	for _, row := range rows {
		codes := sgr.FindAllString(row, -1)
		if strings.Contains(row, "\n") || len(codes) > 0 && (!colour || codes[len(codes)-1] != "\x1b[0m") {
			t.Fatalf("seed %d: the row %q", seed, row)
		}
	}
}

func TestProseFitsAndLosesNoLetter(t *testing.T) {
	noLetter := regexp.MustCompile(`[^\pL]`)
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 2))
		text, columns := randomText(random, words), 8+random.IntN(60)
		if strings.Contains(text, "```") || strings.Contains(text, "~~~") {
			continue
		}
		rows := render(text, columns, true)
		for _, row := range rows {
			if indent, _ := indentation(row); display.Width(row) > columns && (indent < 4 || !strings.Contains(text, row)) {
				t.Fatalf("seed %d: %q is wider than %d", seed, row, columns)
			}
		}
		got := noLetter.ReplaceAllString(sgr.ReplaceAllString(strings.Join(rows, ""), ""), "")
		if want := noLetter.ReplaceAllString(text, ""); got != want {
			t.Fatalf("seed %d: %q became %q", seed, text, rows)
		}
	}
}
