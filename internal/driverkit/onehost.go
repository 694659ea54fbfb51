package driverkit

import (
	"context"
	"sync"
)

type hostsKey struct{}

// OnOneHost returns a context under which a pool whose DSN lists several hosts uses only the
// first that it is asked for, and fails rather than go to another. It is for work whose
// connections must see each other's rows.
func OnOneHost(ctx context.Context) context.Context {
	if HostsOf(ctx) != nil {
		return ctx
	}
	return context.WithValue(ctx, hostsKey{}, new(sync.Map))
}

// HostsOf returns the host that each connector has settled on under [OnOneHost], or nil.
func HostsOf(ctx context.Context) *sync.Map {
	hosts, _ := ctx.Value(hostsKey{}).(*sync.Map)
	return hosts
}
