package config

// MCPServerError returns why a server's settings cannot be used, such as a
// variable that is not set. One that is switched off needs none of them.
func (c *Config) MCPServerError(name string) error {
	if e := c.entries[dotted([]string{"mcp_servers", name, "enabled"})]; e != nil && e.err == nil && e.value == false {
		return nil
	}
	for _, e := range c.under("mcp_servers", name) {
		if e.err != nil {
			return e.err
		}
	}
	return nil
}
