package page

import (
	"context"
	"net/http"
	"slices"

	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// A candidate is a session as the user is shown it before a merge.
type candidate struct {
	session.Info
	Version  string
	Target   session.Target
	Cautions view.Rows
}

// Candidates returns the session as its own dialog shows it.
func (p sessionPage) Candidates() []candidate { return []candidate{candidateOf(p.Review)} }

func candidateOf(review *session.Review) candidate {
	return candidate{Info: review.Info, Version: review.Work.To, Target: review.Target, Cautions: cautions(review.Info)}
}

type queuePage struct {
	Candidates []candidate
	// Refused are the chosen sessions that cannot be merged as they are now.
	Refused []session.Info
}

// confirmQueue shows what a merge of the chosen sessions would land, oldest first.
func (s *server) confirmQueue(w http.ResponseWriter, r *http.Request) error {
	var page queuePage
	for _, id := range slices.Compact(slices.Sorted(slices.Values(r.Form["id"]))) {
		review, err := s.Client.Review(r.Context(), id)
		if err != nil {
			return err
		}
		if (sessionPage{Review: review}).Mergeable() {
			page.Candidates = append(page.Candidates, candidateOf(review))
		} else {
			page.Refused = append(page.Refused, review.Info)
		}
		if err := review.Close(); err != nil {
			return err
		}
	}
	slices.SortFunc(page.Candidates, func(a, b candidate) int { return a.Created.Compare(b.Created) })
	return s.show(w, r, "queue", "Merge queue", page)
}

// A landing is one session of a merge, with the version and the branch that the user was shown.
type landing struct{ id, version, branch string }

func (s *server) merge(w http.ResponseWriter, r *http.Request) error {
	ids, versions, branches := r.PostForm["id"], r.PostForm["version"], r.PostForm["branch"]
	if len(ids) == 0 || len(versions) != len(ids) || len(branches) != len(ids) || slices.Contains(slices.Concat(versions, branches), "") {
		return mistake("the form does not say what to merge", "choose the sessions on the board")
	}
	options := session.MergeOptions{Squash: r.PostForm.Has("squash"), Message: formText(r, "message")}
	title := "Merge " + ids[0]
	if len(ids) > 1 {
		title = "Merge " + view.Count(len(ids), "session")
	}
	return s.do(w, r, title, func(ctx context.Context, j *job) error {
		var results []session.MergeResult
		for i, id := range ids {
			j.edit(func(v *jobView) { v.Done, v.Total = i, len(ids) })
			result, err := s.land(ctx, j, landing{id, versions[i], branches[i]}, options)
			if err != nil {
				return err
			}
			j.say(view.MergeResult(result, width)...)
			if result.Err != nil {
				j.offer("Open "+result.Session, s.renderer.link("s/"+result.Session))
			}
			results = append(results, result)
		}
		if len(results) > 1 {
			j.say(view.MergeSummary(results, width)...)
		}
		if slices.ContainsFunc(results, func(result session.MergeResult) bool { return result.Err != nil }) {
			return errReported
		}
		return nil
	})
}

// land merges one session in its own checkout. Its error ends the queue.
func (s *server) land(ctx context.Context, j *job, l landing, options session.MergeOptions) (result session.MergeResult, err error) {
	review, err := s.Client.Review(ctx, l.id)
	if err != nil {
		return result, err
	}
	if err := review.Close(); err != nil {
		return result, err
	}
	options.Branch = l.branch
	options.Versions = map[string]string{review.Session: l.version}
	err = j.withClient(s.Session, review.Target.Dir, func(client *session.Client) error {
		results, err := client.MergeAll(ctx, []string{review.Session}, options)
		if len(results) > 0 {
			result = results[0]
		}
		return err
	})
	return result, err
}
