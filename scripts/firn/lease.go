package main

import (
	"context"
	"time"
)

// awaitLease tries again while another run holds a function's lease, until the patience has run out.
// try returns what the function said of that run, or nothing if the lease was free.
func awaitLease(ctx context.Context, out *printer, patience time.Duration, try func() (holder string, err error)) error {
	const pause = 5 * time.Second
	for waited := time.Duration(0); ; waited += pause {
		holder, err := try()
		if err != nil || holder == "" || waited >= patience {
			return err
		}
		if waited == 0 {
			out.warn("%s; waiting for it", holder)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
