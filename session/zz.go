package session
type Skill struct{Name,Description string}
func (c *Client) Skills() []Skill {return nil}
