package ledger

import "github.com/berth/berth/agent"

// Note stores a notice without announcing it. It is for what the caller tells the user in another way.
func (l *Ledger) Note(text string) { l.book.storeNotice(l.book.newRecord(l.id, agent.Notice(text))) }
