package wire

import (
	"fmt"
	"net/http"

	"github.com/berth/berth/agent/model"
)

// The ways in which services refuse pictures. The patterns are for text in lower case.
const (
	mentionsImages = `image|\bvision|multi-?modal|mmproj|\bvlm\b`
	seesNothing    = `(?:not|n't|no endpoints).{0,30}support.{0,20}(?:image|vision|multi-?modal)|` +
		`(?:image|vision|multi-?modal).{0,30}(?:not|n't|only) (?:supported|enabled|loaded|available)|` +
		`not an? (?:multi-?modal|vision|vlm)|(?:unknown variant|unsupported content).{0,20}image|` +
		`missing data required for image|mmproj|at most 0 image|only .?text.? content|content must be a string`
	// aboutOnePicture marks a refusal that a picture of another kind would not have met.
	aboutOnePicture = `format|size|dimension|pixel|large|small|animat`
	// unreadable marks a fault of the server that a picture has caused.
	unreadable    = `decod|load|pars|process|invalid|corrupt|format`
	tooManyImages = `too many images|number of images|(?:at most|up to) \d+ image|\d images`
	// mostImages has the number of pictures that a service takes as its one group.
	mostImages = `(?:at most|up to|more than|\d > |max(?:imum)?\D{0,20}?) ?(\d{1,3})\b`
)

// imageMends returns the changes that fit a refusal which is plainly about the request's pictures. Such a refusal
// comes in several kinds: OpenRouter sends 404, llama.cpp and Ollama send 500, and a gateway sends 413.
func (r refusal) imageMends() []mend {
	serverError := r.kind == model.Unavailable && (r.status == 0 || r.status == http.StatusInternalServerError)
	objects := r.kind == model.Refused && r.status != http.StatusPaymentRequired || serverError
	switch {
	case len(r.images) == 0:
		return nil
	case (objects || r.kind == model.NotFound) && r.says(seesNothing) && !r.says(aboutOnePicture):
		return []mend{{name: noImages, change: "without pictures"}}
	case (objects || r.kind == model.Overflow) && r.says(tooManyImages):
		return r.fewerImages(r.figure(mostImages))
	case r.status == http.StatusRequestEntityTooLarge && !r.says(`token`) && r.mostlyImages():
		return r.fewerImages(0)
	case objects && r.says(mentionsImages) && (!serverError || r.says(unreadable)): // another fault of a server may pass
		return r.dropImages()
	}
	return nil
}

// guessImages returns the last changes to try. A picture that is refused in unknown words would otherwise fail every later request too.
func (r refusal) guessImages() []mend {
	if r.kind != model.Refused || r.says(BoundElsewhere) {
		return nil
	}
	switch r.status {
	case http.StatusBadRequest, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return r.dropImages()
	}
	return nil
}

// mostlyImages reports whether pictures make up most of the request's bytes.
func (r refusal) mostlyImages() bool {
	size := 0
	for _, image := range r.images {
		size += image.size
	}
	return size > len(r.body)/2
}

// fewerImages keeps the newest pictures: as many as the endpoint has named, or else half of them.
func (r refusal) fewerImages(most int) []mend {
	if most == 0 || most >= len(r.images) {
		most = len(r.images) / 2
	}
	if most == 0 {
		return r.dropImages()
	}
	change := fmt.Sprintf("with only the newest %d of the pictures", most)
	return []mend{{name: change, mostImages: most, change: change}}
}

// dropImages leaves out the pictures that are new since the last reply, and then all, since a refusal seldom says
// which picture is at fault. Later pictures are sent again.
func (r refusal) dropImages() (mends []mend) {
	fresh, all := map[string]bool{}, map[string]bool{}
	for _, image := range r.images {
		all[image.key] = true
		if image.fresh {
			fresh[image.key] = true
		}
	}
	if len(fresh) > 0 {
		mends = append(mends, mend{name: dropFreshImages, refused: fresh, change: "without the newest pictures"})
	}
	if len(all) > len(fresh) {
		mends = append(mends, mend{name: dropAllImages, refused: all, change: "without the pictures so far"})
	}
	return mends
}
