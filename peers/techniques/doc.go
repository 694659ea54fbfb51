// Package techniques holds only benchmarks. Each does one job on millrace's own
// frames and buffers, with and without a technique; docs/techniques.md reads them.
package techniques
