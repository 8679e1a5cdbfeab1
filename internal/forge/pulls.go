package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Details are what a forge says of a repository.
type Details struct {
	// Repository is its name today, which differs from the name in a remote after a move.
	Repository
	DefaultBranch string
	// Parent is the repository that this one is a fork of, if any.
	Parent Repository
}

type repositoryJSON struct {
	FullName      string          `json:"full_name"`
	DefaultBranch string          `json:"default_branch"`
	Parent        *repositoryJSON `json:"parent"`
}

// name returns the zero name for a repository that is missing.
func (r *repositoryJSON) name() Repository {
	if r == nil {
		return Repository{}
	}
	owner, name, _ := strings.Cut(r.FullName, "/")
	return Repository{owner, name}
}

// Describe looks a repository up.
func (f *Forge) Describe(ctx context.Context, repository Repository) (Details, error) {
	var found repositoryJSON
	if err := f.call(ctx, http.MethodGet, repository.path(), nil, &found); err != nil {
		return Details{}, fmt.Errorf("cannot look up %s: %w", repository, err)
	}
	return Details{Repository: found.name(), DefaultBranch: found.DefaultBranch, Parent: found.Parent.name()}, nil
}

// A Route leads from a branch of one repository into a repository that may be the same.
type Route struct {
	From, Into Repository
	Branch     string
}

// A Pull is a pull request.
type Pull struct {
	Number int    `json:"number"`
	URL    string `json:"html_url"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	Draft  bool   `json:"draft"`
	Base   side   `json:"base"`
	Head   side   `json:"head"`
}

type side struct {
	Branch     string          `json:"ref"`
	Repository *repositoryJSON `json:"repo"`
}

// Existing returns the open pull request on a route, whichever branch it goes into, or nil.
func (f *Forge) Existing(ctx context.Context, route Route) (*Pull, error) {
	const mostPages = 200
	query := url.Values{"state": {"open"}}
	if f.Kind == GitHub {
		query.Set("head", route.From.Owner+":"+route.Branch)
	} else { // Gitea's list has no such filter
		query.Set("limit", "50")
	}
	for page := 1; page <= mostPages; page++ {
		query.Set("page", strconv.Itoa(page))
		var pulls []*Pull
		if err := f.call(ctx, http.MethodGet, route.Into.path()+"/pulls?"+query.Encode(), nil, &pulls); err != nil {
			return nil, fmt.Errorf("cannot list the pull requests of %s: %w", route.Into, err)
		}
		if len(pulls) == 0 {
			break
		}
		for _, pull := range pulls {
			if pull != nil && pull.Head.Branch == route.Branch && pull.Head.Repository.name().Is(route.From) {
				return pull, nil
			}
		}
	}
	return nil, nil
}

// A Proposal is what Berth has to say in a pull request.
type Proposal struct {
	// Title may be anybody's words. Body is Markdown, in which other people's words have been through [Quote].
	Title, Body string
	Draft       bool
}

// giteaDraft begins the title of a draft on Gitea, which has no field for that.
const giteaDraft = "WIP: "

// Open opens a pull request that goes into the branch base.
func (f *Forge) Open(ctx context.Context, route Route, base string, proposal Proposal) (*Pull, error) {
	title := defuse(proposal.Title)
	fields := map[string]any{"title": title, "body": withSection("", proposal.Body), "base": base, "head": route.Branch}
	if !route.From.Is(route.Into) {
		fields["head"] = route.From.Owner + ":" + route.Branch
		if f.Kind == GitHub && strings.EqualFold(route.From.Owner, route.Into.Owner) {
			fields["head_repo"] = route.From.String()
		}
	}
	if proposal.Draft && f.Kind == GitHub {
		fields["draft"] = true
	} else if proposal.Draft {
		fields["title"] = giteaDraft + title
	}
	opened := &Pull{}
	return opened, f.call(ctx, http.MethodPost, route.Into.path()+"/pulls", fields, opened)
}

// Update replaces Berth's part of a pull request's body. The title, and whatever people have added to the body, stay.
// On GitHub, whose REST API cannot do so, it does not turn a pull request into a draft.
func (f *Forge) Update(ctx context.Context, route Route, pull *Pull, proposal Proposal) (*Pull, error) {
	fields := map[string]any{}
	if body := withSection(pull.Body, proposal.Body); body != pull.Body {
		fields["body"] = body
	}
	if proposal.Draft && !pull.Draft && f.Kind == Gitea && !strings.HasPrefix(pull.Title, giteaDraft) {
		fields["title"] = giteaDraft + pull.Title
	}
	if len(fields) == 0 {
		return pull, nil
	}
	updated := &Pull{}
	return updated, f.call(ctx, http.MethodPatch, fmt.Sprintf("%s/pulls/%d", route.Into.path(), pull.Number), fields, updated)
}
