// Loader is the Lambda function that loads event files from S3 into Snowflake.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"firn/functions/loader/handler"
	"firn/shared/archive/catalogue"
)

func main() { lambda.Start(handler.Function().Deployed(catalogue.Views())) }
