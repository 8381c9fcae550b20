// The OpenTelemetry Collector's own OTLP receiver on the address given, printing each span that it accepts.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

func main() {
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	check(confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": os.Args[1]}).Unmarshal(config))
	printer, err := consumer.NewTraces(printSpans)
	check(err)
	receiver, err := factory.CreateTraces(context.Background(), receivertest.NewNopSettings(factory.Type()), config, printer)
	check(err)
	check(receiver.Start(context.Background(), componenttest.NewNopHost()))
	fmt.Fprintln(os.Stderr, "ready")
	io.Copy(io.Discard, os.Stdin)
}

func printSpans(_ context.Context, traces ptrace.Traces) error {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				check(json.NewEncoder(os.Stdout).Encode(map[string]any{
					"trace":      span.TraceID().String(),
					"id":         span.SpanID().String(),
					"parent":     span.ParentSpanID().String(),
					"name":       span.Name(),
					"attributes": span.Attributes().AsRaw(),
				}))
			}
		}
	}
	return nil
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
