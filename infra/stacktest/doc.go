// Package stacktest runs what a synthesised template says, without AWS: its
// table on dynalite, its functions' real binaries behind the Lambda runtime API,
// its routes, rules and custom resources. Every AWS call that a function makes is
// checked against that function's policy in the template.
//
// Lambda's binaries are for Linux, so the package is too.
package stacktest
