//go:build linux && !race

package script

const kernelLimitsMemory = true
