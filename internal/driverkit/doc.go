// Package driverkit is what every driver needs beside its protocol.
//
// A [Slot] or a [Step] in a call's context carries frames between the root package
// and a driver, through database/sql and whatever wraps it. [Rows] hands a driver's
// frames whole to a typed reader, or value by value to rows.Scan. [Bulk] writes
// frames to a driver's [Sink].
package driverkit
