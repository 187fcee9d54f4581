// Package figures holds the measurements behind docs/performance.md that
// `sluice bench` cannot make: every feature through every interface, large
// queues, and a table with DynamoDB's latency and partition limits.
// `make bench` runs them.
package figures
