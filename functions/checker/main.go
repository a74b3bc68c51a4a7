// The checker function runs data-quality checks.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"firn/functions/checker/handler"
	"firn/shared/archive/catalogue"
)

func main() { lambda.Start(handler.Function().Deployed(catalogue.Views())) }
