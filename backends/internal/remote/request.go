package remote

import (
	"cmp"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/config/setting"
)

// MaxSeconds is the setting that the backends share whose service charges by the time.
var MaxSeconds = setting.Setting{Key: "terminal.cloud_max_seconds", Kind: setting.Positive, Default: "21600", Traits: setting.Own | setting.Kept, Help: "The longest life of a sandbox at Modal or Daytona, in seconds. The session then gets a new sandbox."}

// OptionsFor returns the options that a request asks for. The image is that of the backend's setting, and may be empty.
func OptionsFor(r backends.Request, image string) backends.Container {
	return r.Container(cmp.Or(image, images.Public))
}
