package stack

import "firn/shared/config"

// A failed check is the checker's own alert, so it needs no further alarm.
func (s *stack) newChecker() *function {
	return s.newFunction(config.Checker, functionProps{memoryMB: 1024})
}
