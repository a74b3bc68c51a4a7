// Archiver is the Lambda function that keeps Snowflake's ACCOUNT_USAGE views for years.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"firn/functions/archiver/handler"
	"firn/shared/archive/catalogue"
)

func main() { lambda.Start(handler.Function().Deployed(catalogue.Views())) }
