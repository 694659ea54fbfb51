// Package xlsx reads and writes Excel workbooks, one sheet at a time.
//
// The reader takes the values that cells store, not what they display, and reads
// a number in a date's format as a date. The writer makes no formula, and writes
// as text whatever Excel would change. NULL is an empty cell, and the empty
// string a cell of text.
//
// The workbook, its sheets and its styles go through excelize. The cells are
// streamed here, as excelize's stream of rows has no types, and its writer keeps
// rows in a temporary file that would outlive a killed process.
//
// # Reading
//
// The option Sheet is needed if several visible sheets have data. The header is found, and
// text is read, as in a CSV, with the same options.
//
//   - A number is its stored value: 10% is 0.1, and 42 shown as 00042 is 42. For a column
//     of two places, 59.970000000000006 is 59.97, with a warning.
//   - A number in a date's or a time's format is a date, a wall clock, a time or a
//     duration, to the millisecond, from either epoch.
//   - Text is text even if it is digits, unless Fields gives the column another type.
//   - A formula is its last result, and one that was never calculated is refused.
//     XlsxWriter stores 0 for those: beside other results, that 0 is read with a warning.
//   - An error such as #N/A is refused, unless Null names it.
//   - Of merged cells the first has the value, with a warning. A header of several rows
//     needs HeaderLine.
//   - The totals row of an Excel table is skipped, and any other SUM of the cells above is
//     loaded, each with a warning.
//
// # Writing
//
// Numbers, booleans, dates and times are Excel's own, but these go as text: an integer or a
// decimal of more than 15 digits, NaN and the infinities, a date before March 1900, a time
// finer than a millisecond, a negative duration, and anything with a zone.
package xlsx
