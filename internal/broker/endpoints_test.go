package broker

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestAccountEndpointsAreToldFromPackages(t *testing.T) {
	for want, paths := range map[bool]string{
		true: `/-/user/org.couchdb.user:me /-/npm/v1/tokens /-/npm/v1/tokens/x/@v/list /-/NPM/v1/%74okens/ /-%2fuser/me /-/v1/login /-/v1/done/1 /-/npm/v1/user
			/me /api/v1/me/tokens /api/v1/api_key.json /artifactory/api/security/apiKey /access/api/v1/tokens /artifactory/api/npm/auth
			/artifactory/api/npm/repo/auth/scope /service/rest/internal/current-user/user-token /service/rest/v1/security/users
			/login /token /v2/token /oauth/token.json /jwt/auth /tokens/12 /token.tgz /account/login/ /+login
/auth_token /refresh-token /getToken /api/v1/login.php /login/download /api/security/token/@v`,
		false: `/ /jsonwebtoken /oauth /@team%2ftoken /@team/login /@team%2fauth/1.0.0 /token/-/token-1.0.0.tgz /user/-/user-1.0.0.tgz /-/whoami /auth.js
			/artifactory/api/npm/repo/auth/-/auth-1.0.0.tgz /simple/token/ /packages/auth/auth-1.0-py3-none-any.whl
			/me/mc/memchr /to/ke/token /2/me /api/v1/crates/token/1.0.0/download /example.com/api/security/token/@v/list /example.com/auth/@latest
/sumdb/sum.golang.org/lookup/example.com/go/auth/adapt@v0.2.4 /cargo/index/me/mc/memchr`,
	} {
		for path := range strings.FieldsSeq(paths) {
			decoded, plain := segments(path)
			expect.Equal(t, path+" is plain", plain, true)
			expect.Equal(t, path, isAccountEndpoint(decoded, 0), want)
		}
	}
	expect.Equal(t, "a registry whose own path has such a word", isAccountEndpoint([]string{"auth", "npm", "left-pad"}, 2), false)
}
