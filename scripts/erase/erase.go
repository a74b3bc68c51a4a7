// Package erase takes an erasure through the three functions, each of which can reach only its own tables.
// The values last only as long as this process, and as each invocation.
package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/erasure"
)

// Erasure is a person's request.
type Erasure struct {
	Env             *config.Env
	Request         erasure.Request
	Reason, AskedBy string

	Invoke func(ctx context.Context, function config.Function, request, response any) error
	// Patience is how long to wait for a function that is busy, and Waiting tells the person so.
	Patience time.Duration
	Waiting  func(format string, args ...any)
}

// Check refuses a request that is mistaken, before any row is read.
func (e Erasure) Check(ctx context.Context) error {
	search, err := e.Request.Parse(e.Env)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(e.Reason) == "":
		return errors.New("give --reason, such as the number of the request: it goes into the receipt")
	case search.IsIn(e.Reason):
		return errors.New("the reason holds a value, and a receipt is kept for good: give the number of the request instead")
	case len(e.Request.In) == 0:
		return nil
	}
	e.Request.Check = true
	s := newSearch(e)
	s.everywhere(ctx)
	if len(s.found.Failures) > 0 {
		return errors.New(s.found.Failures[0])
	}
	for _, place := range e.Request.In {
		if !slices.Contains(s.found.Located, place) {
			return fmt.Errorf("--in %s names no table or column that firn has archived or loaded: give TABLE or TABLE.COLUMN, "+
				"or QUARANTINE", place)
		}
	}
	return nil
}

// Find counts the rows that hold a value.
func (e Erasure) Find(ctx context.Context) erasure.Findings {
	s := newSearch(e)
	s.everywhere(ctx)
	return s.findings()
}

// Apply erases them. A failure in one place is in the receipt, and stops no other.
func (e Erasure) Apply(ctx context.Context) (erasure.Receipt, error) {
	s := newSearch(e)
	if err := s.tell(ctx); err != nil {
		return erasure.Receipt{}, err
	}
	s.everywhere(ctx)
	receipt := s.receipt()
	receipt.Complete = len(receipt.Failures) == 0
	finished, err := s.finish(ctx, receipt)
	if err != nil {
		return finished, fmt.Errorf("the erasure %s is not finished: %w; firn goes on with what it has found, "+
			"and it is safe to run the command again", receipt.ID, err)
	}
	return finished, nil
}

// untilFree repeats a call for as long as it reports that a lease is busy, or until Patience ends.
func (e Erasure) untilFree(ctx context.Context, function config.Function, call func() (busy bool, err error)) error {
	const pause = 5 * time.Second
	for waited := time.Duration(0); ; waited += pause {
		busy, err := call()
		switch {
		case err != nil || !busy:
			return err
		case waited >= e.Patience:
			return fmt.Errorf("the %s is busy", function)
		case waited == 0:
			e.Waiting("The %s is busy; waiting for it.", function)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
