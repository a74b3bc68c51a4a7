package main

import (
	"strings"
	"testing"
)

func pollerOf(t *testing.T, prod template, queue value) value {
	t.Helper()
	for _, poller := range prod.all(t, "Lambda::EventSourceMapping", 2) {
		if prod[poller.at("Properties.EventSourceArn.Fn::GetAtt.0").String()].at("Properties").String() == queue.String() {
			return poller.at("Properties")
		}
	}
	t.Fatalf("nothing polls %s", queue.at("QueueName"))
	return value{}
}

func TestAStreamHasItsQueue(t *testing.T) {
	prod := templateOf(t, "prod")
	queue := prod.named(t, "QueueName", "firn-prod-events-live")
	queue.want(t, map[string]string{"VisibilityTimeout": "5410", "KmsMasterKeyId": prodKey})
	prod[queue.at("RedrivePolicy.deadLetterTargetArn.Fn::GetAtt.0").String()].want(t, map[string]string{"Properties.QueueName": "firn-prod-dead-events"})

	pollerOf(t, prod, queue).want(t, map[string]string{"FunctionResponseTypes": `["ReportBatchItemFailures"]`, "MaximumBatchingWindowInSeconds": "1"})

	open := 0
	for _, policy := range prod.all(t, "SQS::QueuePolicy", 4) {
		if strings.Contains(policy.String(), "role/tracker") {
			open++
			prod[policy.at("Properties.Queues.0.Ref").String()].want(t, map[string]string{"Properties.QueueName": "firn-prod-events-live"})
			policy.at("Properties.PolicyDocument.Statement.1").want(t, map[string]string{"Action": `["sqs:SendMessage","sqs:GetQueueUrl"]`})
		}
	}
	if open != 1 {
		t.Errorf("%d queues admit the stream's writer", open)
	}
	if role := prod.named(t, "RoleName", "firn-prod-loader").String(); strings.Count(role, ":firn-prod-events-live") != 2 {
		t.Errorf("the loader cannot both poll and examine the queue: %s", role)
	}
}

func TestQueuesThatHoldEventsOutliveTheStack(t *testing.T) {
	for _, queue := range templateOf(t, "prod").all(t, "SQS::Queue", 4) {
		policy := "Delete" // a notification's file is still in its bucket
		if strings.Contains(queue.at("Properties.QueueName").String(), "events") {
			policy = "Retain"
		}
		queue.want(t, map[string]string{"DeletionPolicy": policy, "UpdateReplacePolicy": policy})
	}
}

func TestAStageOnGoogleTradesTheFolderForTheKey(t *testing.T) {
	for name, want := range map[string]bool{"loader": true, "archiver": false} {
		role := templateOf(t, "prod").named(t, "RoleName", "firn-prod-"+name).String()
		if strings.Contains(role, "secret:firn/google-??????") != want || strings.Contains(role, "/stage/*") {
			t.Errorf("the %s has %s", name, role)
		}
	}
}
