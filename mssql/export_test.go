package mssql

import "time"

// SetBounds shortens the waits that tests would otherwise sit through.
func (c *Connector) SetBounds(attention, drainTime time.Duration, drainBytes int) {
	c.bounds = bounds{attention, drainTime, drainBytes}
}
