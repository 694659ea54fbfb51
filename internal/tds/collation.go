package tds

// A Collation is the five bytes that tell how a column's text is sorted and,
// for char, varchar and text, how it is encoded.
type Collation [5]byte
