// Package jsonl reads and writes JSON Lines, which has an object for each row on
// a line of its own, and JSON files that are one array of such objects.
//
// Integers and decimals are JSON numbers with all their digits. Dates, times,
// UUIDs and bytes are strings, spelled as in CSV. The reader takes keys in any
// order, a missing key as NULL, and a nested array or object as a document.
//
// A JSON column's documents are written as strings, which keeps their bytes and tells the
// document null from NULL. Under [format.NestedJSON] they stand as themselves. Without it,
// the reader takes a column whose documents are all strings or all nested, and refuses a
// mixture, in which "42" could be either.
package jsonl
