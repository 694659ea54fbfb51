// Package arrow reads and writes Arrow's IPC file and stream formats, and
// presents frames to arrow-go as record batches.
//
// Each kind has the Arrow type of the same meaning. A wall clock is a timestamp
// without a zone, and an instant is one in UTC. A time of seven decimal places
// is a timestamp in microseconds with the rest in a further column, name_nanos;
// a DateTimeOffset has its minutes in name_offset; and a Variant is text that
// starts with its type. The reader puts these together again. Dates that no
// calendar has are refused, or become NULL under the option ZeroDates.
//
// In other programs' files, a list, map, struct or union is read as JSON, with values
// spelled as in JSON Lines. A key that is no string becomes one, and a repeated key is
// refused. An interval of months, days and time is text, such as P1M2DT3.5S. A dictionary,
// runs or an extension type is its values. A stream must have its end marker, and a file
// that Polars wrote cannot be read from a pipe.
//
// A record from [NewRecordReader] shares its frame's memory, except for booleans, decimals
// of up to 18 digits, variants and the times that need a further column.
package arrow
