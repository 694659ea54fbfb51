// Package zstd lets compressed MySQL connections use zstd, where the server has it.
//
//	import _ "github.com/millrace/millrace/mysql/zstd"
//
// The import also registers the driver. A connection is compressed only if its DSN
// says compress=true. Programs that do not import it are spared the codec's size.
package zstd

import (
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	_ "github.com/millrace/millrace/mysql"
)

func init() { mysqlwire.Zstd = codec{} }

// Neither constructor can fail with these options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(mysqlwire.ZstdLevel)), zstd.WithWindowSize(1<<20))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(mysqlwire.MaxPayload+1))
		return d
	})
)

type codec struct{}

func (codec) Compress(dst, src []byte) []byte { return encoder().EncodeAll(src, dst) }

func (codec) Expand(scratch, src []byte, _ int) ([]byte, error) {
	return decoder().DecodeAll(src, scratch[:0])
}
