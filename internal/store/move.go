package store

import "database/sql"

// Repositories returns those that sessions are filed under.
func (s *Store) Repositories() (repos []string, err error) {
	err = s.query(`SELECT DISTINCT 0, repo FROM sessions`, nil, func(_ int64, repo []byte) error {
		repos = append(repos, string(repo))
		return nil
	})
	return repos, err
}

// Move files sessions under the Repo that they now have, and stores their Checkout
// and FirstRepo. It leaves the rest of their state alone, so it needs no lock on them.
func (s *Store) Move(sessions []Session) error {
	return s.explain(s.transact(func(tx *sql.Tx) error {
		for _, session := range sessions {
			_, err := tx.Exec(`UPDATE sessions SET repo = ?1, state = json_set(state, '$.repo', ?1, '$.checkout', ?2, '$.first_repo', ?3) WHERE number = ?4`,
				session.Repo, session.Checkout, session.FirstRepo, session.number)
			if err != nil {
				return err
			}
		}
		return nil
	}))
}
