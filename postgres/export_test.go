package postgres

import (
	"testing"
	"time"
)

// WaitLongForCancels keeps a busy machine from making a cancelled call give up on the server's answer.
func WaitLongForCancels(t *testing.T) {
	wait, timeout := cancelWait, cancelTimeout
	cancelWait, cancelTimeout = time.Minute, time.Minute
	t.Cleanup(func() { cancelWait, cancelTimeout = wait, timeout })
}
