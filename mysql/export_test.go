package mysql

import "time"

// A busy machine can keep any test waiting for longer than these bounds. A test that
// wants one to pass uses a fake clock.
func init() { killTimeout, abandonTime = time.Minute, time.Minute }
