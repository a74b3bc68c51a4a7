package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	archiver "firn/functions/archiver/handler"
	checker "firn/functions/checker/handler"
	loader "firn/functions/loader/handler"
	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/load"
)

// search is one pass through the functions.
type search struct {
	Erasure
	values erasure.Search
	found  erasure.Findings
}

func newSearch(e Erasure) *search {
	values, _ := e.Request.Parse(e.Env) // Check has passed
	return &search{Erasure: e, values: values}
}

// everywhere takes the archive last, so that its cells are blanked right after they are noted.
func (s *search) everywhere(ctx context.Context) {
	for _, l := range s.Env.Loads {
		s.noteFailure("the load "+l.Name, s.inLoad(ctx, l.Name))
	}
	s.noteFailure("the loads that were removed", s.inLoad(ctx, ""))
	s.noteFailure("the checks' results", s.inChecks(ctx))
	s.noteFailure("the archive", s.inArchive(ctx))
}

func (s *search) noteFailure(where string, err error) {
	if err != nil {
		s.found.Failures = append(s.found.Failures, where+": "+err.Error())
	}
}

func (s *search) inLoad(ctx context.Context, name string) error {
	if s.values.Apply && name != "" {
		reached, err := s.reaches(ctx, name)
		if err != nil || !reached {
			return err
		}
		s.noteFailure("the waiting files of the load "+name, s.loadWaiting(ctx, name))
	}
	request := loader.Request{Action: loader.ActionErase, Load: name, Erase: &s.Request}
	for {
		response, err := s.askLoader(ctx, request)
		s.found.Add(response.Found)
		if err != nil || !response.Result.Unfinished || response.Result.Resume == (load.Place{}) {
			return err
		}
		request.After = response.Result.Resume
	}
}

// reaches reports whether --in leaves anything of a load to search.
func (s *search) reaches(ctx context.Context, name string) (bool, error) {
	if len(s.Request.In) == 0 {
		return true, nil
	}
	check := s.Request
	check.Check = true
	response, err := s.askLoader(ctx, loader.Request{Action: loader.ActionErase, Load: name, Erase: &check})
	return len(response.Found.Located) > 0, err
}

// loadWaiting loads the files that are pending or were never announced, which would otherwise bring the value in afterwards.
func (s *search) loadWaiting(ctx context.Context, name string) error {
	for {
		response, err := s.askLoader(ctx, loader.Request{Action: loader.ActionSweep, Load: name})
		switch result := response.Result; {
		case err != nil:
			return err
		case result.Unfinished:
		case result.Pending > 0:
			return fmt.Errorf("%d could not be read", result.Pending)
		default:
			return nil
		}
	}
}

func (s *search) askLoader(ctx context.Context, request loader.Request) (response loader.Response, _ error) {
	err := s.call(ctx, config.Loader, func() (bool, error) {
		response = loader.Response{}
		err := s.Invoke(ctx, config.Loader, request, &response)
		return response.Busy, err
	})
	if err == nil && response.Error != "" {
		err = errors.New(response.Error)
	}
	return response, err
}

func (s *search) inChecks(ctx context.Context) error {
	return s.call(ctx, config.Checker, func() (bool, error) {
		var response checker.EraseResponse
		err := s.Invoke(ctx, config.Checker, checker.EraseRequest{Action: checker.ActionErase, Erase: s.Request}, &response)
		s.found.Add(response.Findings)
		return response.Busy, err
	})
}

func (s *search) inArchive(ctx context.Context) error {
	request := archiver.EraseRequest{Action: archiver.ActionErase, Erase: s.Request}
	// A slice that was too slow is tried once more, in case the time was short.
	for idle := 0; idle < 2; idle++ {
		var response archiver.EraseResponse
		err := s.call(ctx, config.Archiver, func() (bool, error) {
			response = archiver.EraseResponse{}
			err := s.Invoke(ctx, config.Archiver, request, &response)
			return response.Busy, err
		})
		s.found.Add(response.Findings)
		if err != nil || len(response.Unfinished) == 0 {
			return err
		}
		if !maps.EqualFunc(request.Unfinished, response.Unfinished, time.Time.Equal) {
			idle = -1
		}
		request.Unfinished = response.Unfinished
	}
	return errors.New("the archiver's time runs out on the same rows: give it a larger warehouse, or narrow the search with --in")
}

// call tells the archiver first that the erasure is still under way.
func (s *search) call(ctx context.Context, function config.Function, invoke func() (busy bool, err error)) error {
	if s.values.Apply {
		if err := s.tell(ctx); err != nil {
			return err
		}
	}
	return s.untilFree(ctx, function, invoke)
}

// tell leaves the receipt so far with the archiver, which finishes the erasure if this process dies.
func (s *search) tell(ctx context.Context) error {
	return s.untilFree(ctx, config.Archiver, func() (bool, error) {
		var response archiver.EraseResponse
		err := s.Invoke(ctx, config.Archiver, archiver.ReceiptRequest{Action: archiver.ActionReceipt, Receipt: s.receipt()}, &response)
		return response.Busy, err
	})
}

func (s *search) finish(ctx context.Context, receipt erasure.Receipt) (erasure.Receipt, error) {
	request := archiver.ReceiptRequest{Action: archiver.ActionReceipt, Receipt: receipt, Finish: true}
	err := s.untilFree(ctx, config.Archiver, func() (bool, error) {
		var response archiver.EraseResponse
		err := s.Invoke(ctx, config.Archiver, request, &response)
		if response.Receipt != nil {
			receipt = *response.Receipt
		}
		return response.Busy, err
	})
	return receipt, err
}

// findings withholds any clause that quotes a value, as the name of a file can.
func (s *search) findings() erasure.Findings {
	found := erasure.Findings{Counts: append([]erasure.Count{}, s.found.Counts...)}
	for _, clause := range s.found.Unsearched {
		found.Unsearched = append(found.Unsearched, s.values.Withhold(clause))
	}
	for _, clause := range s.found.Failures {
		found.Failures = append(found.Failures, s.values.Withhold(clause))
	}
	return found
}

func (s *search) receipt() erasure.Receipt {
	return erasure.Receipt{ID: s.Request.ID, Reason: s.Reason, AskedBy: s.values.Withhold(s.AskedBy), In: s.Request.In, Findings: s.findings()}
}
