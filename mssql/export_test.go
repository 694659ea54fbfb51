package mssql

import "time"

// SetBounds shortens the waits that tests would otherwise sit through.
func (c *Connector) SetBounds(attention, drainTime time.Duration, drainBytes int) {
	c.bounds = bounds{attention, drainTime, drainBytes}
}

// Age brings the expiry of the connection's access token nearer.
func (c *Conn) Age(d time.Duration) {
	if !c.expiry.IsZero() {
		c.expiry = c.expiry.Add(-d)
	}
}
