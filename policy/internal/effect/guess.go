package effect

import (
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect/table"
)

var (
	programFolders = []string{"/bin", "/usr/bin"}
	// readPlaces are only ever given to a program to be read, or are no files but the routes of a web service.
	readPlaces = []string{
		"/usr/include", "/usr/lib/jvm", "/usr/share/dict", "/usr/share/fonts", "/usr/share/zoneinfo",
		"/api", "/v1", "/v2", "/health", "/healthz", "/metrics", "/graphql",
	}
	// serviceSchemes reach a database, a queue or a store, which a program is seldom pointed at only to read.
	serviceSchemes = []string{
		"postgres", "postgresql", "mysql", "mariadb", "sqlserver", "mssql", "clickhouse", "mongodb", "redis", "rediss",
		"amqp", "amqps", "nats", "mqtt", "kafka", "s3", "gs", "ftp", "sftp",
	}
)

// guess judges an argument that the program may do anything with.
func (c *call) guess(w word) {
	if name, value, ok := strings.Cut(w.text, "="); ok && !strings.ContainsAny(name, "/ ") {
		w = w.with(value)
		c.judgeVariable(assignment{name, w}, false)
		if slices.Contains(programFolders, path.Dir(value)) { // as in make CC=/usr/bin/clang
			return
		}
	} else if !strings.Contains(w.text, "/") && !c.traits.Has(table.Tests) {
		c.task(w.text)
	}
	switch {
	case strings.Contains(w.text, "://"):
		c.contact(w)
		c.service(w)
	case strings.ContainsAny(w.text, "\n^$|(") || strings.HasPrefix(w.text, "//") && strings.ContainsAny(w.text, ":."):
		// a pattern, prose, or a build system's label
	case c.leadsOutside(w) && !isOnlyRead(c.absolute(w)):
		c.touch(searching, w)
		c.touch(guessing, w)
	default:
		c.touch(naming, w)
	}
}

func isOnlyRead(name string) bool {
	return !hasHole(name) && slices.ContainsFunc(readPlaces, func(dir string) bool { return under(name, dir) })
}

// service judges an address that is handed to a program which may do anything with it.
func (c *call) service(w word) {
	scheme, rest, ok := strings.Cut(w.text, "://")
	scheme, _, _ = strings.Cut(strings.TrimPrefix(scheme, "jdbc:"), "+")
	if host := hostOf(rest); ok && slices.Contains(serviceSchemes, scheme) && !isLocal(host) {
		c.find(Remote, "points a program at the service on "+shown(host))
	}
}

var sendingTasks = []string{"publish", "deploy", "push", "upload"}

// task judges the name of a script, a target or a subcommand, such as deploy.sh or docker-push.
func (c *call) task(name string) {
	parts := strings.FieldsFunc(strings.TrimSuffix(name, path.Ext(name)), func(r rune) bool { return strings.ContainsRune("-_:", r) })
	if len(parts) == 0 || slices.ContainsFunc(parts, isHarmlessPart) {
		return
	}
	c.databaseTask(name)
	for _, part := range []string{parts[0], parts[len(parts)-1]} {
		for _, task := range sendingTasks {
			// A capital may go on, as in publishToMaven.
			if rest, ok := strings.CutPrefix(part, task); ok && (rest == "" || rest[0] >= 'A' && rest[0] <= 'Z') {
				c.find(Remote, "runs "+shown(name)+", which by its name sends something out")
			}
		}
	}
}

// databaseTask judges a task such as db:drop or migrate.
func (c *call) databaseTask(name string) {
	switch {
	case slices.Contains([]string{"db:drop", "db:purge", "db:wipe", "ecto.drop", "reset_db"}, name):
		c.find(System, "runs "+shown(name)+", which by its name empties a database")
	case (strings.HasPrefix(name, "db:") || strings.Contains(name, "migrate")) && c.inProduction():
		c.find(Remote, "runs "+shown(name)+" on the production database")
	}
}

// inProduction says whether the line has set a variable such as RAILS_ENV=production.
func (c *call) inProduction() bool {
	c.spend(len(c.state.bindings))
	for name, b := range c.state.bindings {
		if strings.HasSuffix(name, "_ENV") && len(b.values) == 1 && strings.HasPrefix(b.values[0].text, "prod") {
			return true
		}
	}
	return false
}

// isHarmlessPart is true of a word that makes a name such as deploy-check or upload-parser only be about sending.
func isHarmlessPart(part string) bool {
	return slices.Contains([]string{"test", "tests", "spec", "check", "lint", "pre", "dry", "validate", "verify", "parser"}, part)
}

// scriptArguments judges a script's name and arguments. The table knows a few scripts, such as setup.py.
func (c *call) scriptArguments(name string, args []word) {
	if entry := table.KnownScript(name); entry != nil {
		part := call{judge: c.judge, index: c.index, name: name, args: args, in: c.in}
		part.apply(entry.Match(texts(args)))
		return
	}
	c.task(name)
	for _, arg := range args {
		if !strings.HasPrefix(arg.text, "-") {
			c.guess(arg)
		} else if _, value, _ := strings.Cut(arg.text, "="); strings.ContainsAny(value, "/.") {
			c.guess(arg.with(value))
		}
	}
}
