package millrace

import (
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
)

// newAddressHolder returns nil for a type that is no network address. NULL is an address's zero value.
func newAddressHolder(t reflect.Type, p place) holder {
	switch t {
	case reflect.TypeFor[net.IP]():
		return addressAsBytes(p, func(s string) ([]byte, error) {
			address, err := parseAddress(s)
			if address.Zone() != "" {
				err = fmt.Errorf("%q has a zone; read it as a netip.Addr", s)
			}
			return address.AsSlice(), err
		})
	case reflect.TypeFor[net.HardwareAddr]():
		return addressAsBytes(p, func(s string) ([]byte, error) { return net.ParseMAC(s) })
	case reflect.TypeFor[netip.Addr]():
		return addressAsText(p, parseAddress)
	case reflect.TypeFor[netip.Prefix]():
		return addressAsText(p, parsePrefix)
	}
	return nil
}

// addressAsBytes parses text, and takes a binary column's bytes as they are.
func addressAsBytes(p place, parse func(string) ([]byte, error)) holder {
	read := func(slabs *convert.Slabs, c *frame.Column, dst slots.Of[[]byte]) (int, error) {
		if c.Kind == frame.Bytes {
			return slabs.Bytes(c, dst)
		}
		return parseEach(c, dst, parse)
	}
	return &holderOf[[]byte]{p, frame.Type{Kind: frame.Bytes}, read, gatherBytes}
}

func addressAsText[V interface {
	IsValid() bool
	String() string
}](p place, parse func(string) (V, error)) holder {
	read := func(_ *convert.Slabs, c *frame.Column, dst slots.Of[V]) (int, error) { return parseEach(c, dst, parse) }
	return &holderOf[V]{p, frame.Type{Kind: frame.String}, read, func(c *frame.Column, src slots.Of[V], n int) (int, error) {
		src.Limit(n)
		for i := range n {
			if v := src.Get(i); v.IsValid() {
				c.AppendString(v.String())
			} else {
				c.AppendNull()
			}
		}
		return n, nil
	}}
}

func parseEach[V any](c *frame.Column, dst slots.Of[V], parse func(string) (V, error)) (_ int, err error) {
	dst.Limit(c.Len())
	var scratch []byte
	for i := range c.Len() {
		var v V
		if !c.IsNull(i) {
			scratch = c.AppendText(scratch[:0], i)
			if v, err = parse(string(scratch)); err != nil {
				return i, err
			}
		}
		dst.Set(i, v)
	}
	return c.Len(), nil
}

// parsePrefix takes an address for a network of one, as PostgreSQL's inet leaves out a full mask.
func parsePrefix(s string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(s); err == nil && address.Zone() == "" {
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	return netip.ParsePrefix(s)
}

func parseAddress(s string) (netip.Addr, error) {
	if !strings.Contains(s, "/") {
		return netip.ParseAddr(s)
	}
	prefix, err := netip.ParsePrefix(s)
	if err == nil && !prefix.IsSingleIP() {
		err = fmt.Errorf("%q has a mask; read it as a netip.Prefix", s)
	}
	return prefix.Addr(), err
}
