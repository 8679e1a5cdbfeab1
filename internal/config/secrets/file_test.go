package secrets

import (
	"slices"
	"strings"
	"testing"
)

func valuesInFile(name, text string) (values []string) {
	for _, s := range InFile(name, text, 100) {
		values = append(values, s.Value)
	}
	return values
}

func TestSecretsInAProjectsFiles(t *testing.T) {
	const secret = "tr0ub4dor-3"
	for name, text := range map[string]string{
		".env":                "DB_PASSWORD=S\n",
		"api/.env.local":      "export DB_PASSWORD = \"S\" # mine\n",
		"prod.env":            "# DB_PASSWORD='S'\n",
		".env.test":           "DB_PASSWORD: S\n",
		".env.bat":            "set DB_PASSWORD=S\n",
		".env.node":           "DB_PASSWORD=`S`\n",
		".envrc":              "export DATABASE_URL=postgres://app:S@localhost:5432/shop\n",
		"credentials.json":    `{"user":"me","client_secret":"S","port":3000}`,
		"config/secrets.yml":  "production:\n  secret_key_base: S # mine\n",
		"terraform.tfvars":    `db_password = "S"`,
		".pypirc":             "[pypi]\npassword = S\n",
		".npmrc":              "//registry.invalid/:_authToken=S\n",
		"local.properties":    "signing.storePassword=S\n",
		"local_settings.py":   "DATABASES = {'PASSWORD': 'S'}\nTOKEN = read_the_token()\n",
		"wp-config.php":       "define('DB_PASSWORD', 'S');\n",
		"settings.xml":        "<password>S</password>\n",
		".netrc":              "machine host.invalid login me password S\n",
		".pgpass":             "localhost:5432:shop:app:S\n",
		"config/master.key":   "S\n",
		"secrets/db_password": "S",
		"deploy.sh":           "export DEPLOY_TOKEN=S\nDB_PASSWORD=S ./migrate\n",
		"config/prod.py":      `DB_PASSWORD = "S"`,
		"override.tf":         "password = \"S\"\ntoken = var.token_2\n",
		"notes.md":            "The staging password: S\n",
		"Keys.plist":          "<key>API_KEY</key>\n\t<string>S</string>\n",
		"folded.yaml":         "db:\n  password: >-\n    S\n  host: db-number-1\n",
		"list.yaml":           "api_keys:\n- S # mine\nhosts:\n- db-number-1\n",
		"pod.yaml":            "- name: DB_PASSWORD\n  value: S\n",
		"wrapped.json":        "{\n\"password\":\n\"S\",\n\"host\":\"db-number-1\"}",
		"list.json":           "{\n  \"tokens\": [\n    \"S\"\n  ]\n}",
		"list.toml":           `api_keys = ["S"]`,
	} {
		values := valuesInFile(name, strings.NewReplacer("=S", "="+secret, ":S", ":"+secret, " S", " "+secret, "'S", "'"+secret, `"S`, `"`+secret, "`S", "`"+secret, ">S", ">"+secret).Replace(text))
		if text[0] == 'S' {
			values = valuesInFile(name, secret+text[1:])
		}
		if !slices.Contains(values, secret) || slices.ContainsFunc(values, func(v string) bool { return !strings.Contains(v, secret) }) {
			t.Errorf("%s has %q", name, values)
		}
	}
}

func TestHarmlessValuesAreNoSecrets(t *testing.T) {
	const settings = `DEBUG=true
PORT=3000
HOST=localhost
DB_HOST=127.0.0.1
NODE_ENV=development
APP_NAME=my-shop-2024
API_URL=http://localhost:3000/api/v1
DATABASE_URL=postgres://postgres:postgres@localhost/shop
SECRET_KEY=development
JWT_EXPIRES_IN=86400000
AUTH_STRATEGY=keycloak
AUTH_ENABLED=true
SESSION_COOKIE_SECURE=false
KEY_FILE=./keys/private.pem
API_KEY=
POSTGRES_PASSWORD=postgres
SEARCH=elasticsearch
CALLBACK=http://localhost/OAuth2Callback
TITLE="My Wonderful Shop"
TOKEN=$OTHER_TOKEN
# Set the password = whatever you like
`
	equal(t, ".env", valuesInFile(".env", settings), nil)
	equal(t, "data", valuesInFile("data.json", `[{"key": "description"}, {"keywords": "something"}]`), nil)
	equal(t, "code", valuesInFile("list.js", "sortKey = 'created_at'\ntoken = sha256sum\nwords = ['pass', 'raise']\nkeys = [\n  base64Key,\n]\n"), nil)
	equal(t, "a script", valuesInFile("run.sh", `TOKEN="$(cat token-2)" KEY=$1 PASSWORD="${PASSWORD_2}" AUTH="Bearer $TOKEN_2"`), nil)
	equal(t, "names of secrets", valuesInFile("compose.yaml", "secrets:\n  - db_password\nauth:\n  provider: keycloak\n"), nil)
	equal(t, "a version", valuesInFile(".python-version", "3.11.7\n"), nil)
}

func TestAValueIsKnownAsToolsShowIt(t *testing.T) {
	equal(t, "with an invalid byte", valuesInFile(".env", "PASSWORD=tr0ub4dor\xe9-and-3-more"), []string{"tr0ub4dor", "-and-3-more"})
	expectAll := func(text string, want ...string) {
		for _, value := range want {
			if got := valuesInFile(".env", text); !slices.Contains(got, value) {
				t.Errorf("%q lacks %q", got, value)
			}
		}
	}
	expectAll("KEY=\"f1rst-l1ne-0f-it\ns3cond-l1ne-0f-it\"", "f1rst-l1ne-0f-it", "s3cond-l1ne-0f-it")
	expectAll(`PASSWORD="tr0ub\$4dor"`, `tr0ub$4dor`, `tr0ub\$4dor`)
}

func TestADotenvFileHasSecretsOfManyShapes(t *testing.T) {
	for line, want := range map[string][]string{
		"CREDS=admin:Passw0rd":                                                    {"admin:Passw0rd", "Passw0rd"},
		"SESSION=supersecretvalue":                                                {"supersecretvalue"},
		`WALLET_MNEMONIC="abandon ability able about above absent"`:               {"abandon ability able about above absent"},
		"SENDGRID=Ab3dEf9h.Zx81Qw7Lp0Rt":                                          {"Ab3dEf9h.Zx81Qw7Lp0Rt"},
		"WEBHOOK=https://hooks.example.com/services/T0AAA/B0BBB/x7Yz91Kk2mNpQ4rS": {"x7Yz91Kk2mNpQ4rS"},
	} {
		equal(t, line, valuesInFile(".env", line), want)
	}
}

func TestAnOrdinaryWordIsASecretOnlyWithItsName(t *testing.T) {
	equal(t, "a word", valuesInFile(".env", "PASSWORD=letmein # mine\n"), []string{"PASSWORD=letmein"})
	equal(t, "a number", valuesInFile(".env", `ADMIN_PASSWORD="123456"`), []string{"ADMIN_PASSWORD=123456", `ADMIN_PASSWORD="123456"`})
	equal(t, "JSON", valuesInFile("a.json", `{"password": "django"}`), []string{`"password": "django"`})
	equal(t, "code", valuesInFile("a.py", `token = "identifier"`), []string{`token = "identifier"`})
}

func equal(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
