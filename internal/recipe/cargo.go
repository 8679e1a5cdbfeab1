package recipe

func detectCargo(f folder) (Project, bool) {
	if !f.has("Cargo.toml") {
		return Project{}, false
	}
	// Cargo itself brings a lockfile up to date as it builds, so --locked would refuse what a fresh clone accepts.
	return Project{Dir: f.dir, Install: f.run("cargo fetch"), Test: f.run("cargo test --workspace")}, true
}
