// Package acceptance holds tests that run the sluice binary as its users do.
package acceptance
