package leftout

import (
	"fmt"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestTheListOutlivesItsProcessAndTellsNothingTwice(t *testing.T) {
	dir := t.TempDir()
	list, err := loadOmissions(dir)
	expect.NoError(t, err)
	list.put(omission{Kind: ignoredFile, Path: "report", ID: "1", Reason: "git ignores it"})
	expect.Contains(t, (&Tracker{omissions: list}).News(), `"report" will not reach`, "git add --force")
	expect.NoError(t, list.save())

	list, err = loadOmissions(dir)
	expect.NoError(t, err)
	list.put(omission{Kind: ignoredFile, Path: "report", ID: "2", Reason: "git ignores it"})
	later := &Tracker{omissions: list}
	expect.Equal(t, "the news", later.News(), "")
	expect.Equal(t, "the list", fmt.Sprint(later.List()), fmt.Sprint([]Item{{Path: "report", Reason: "git ignores it"}}))
}
