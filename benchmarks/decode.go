package main

import (
	"bytes"
	"math"
	"runtime"
	"time"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	k8saudit "k8s.io/apiserver/pkg/audit"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/benchmarks/internal/fleet"
	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

// busyRate is the requests a second of an hour with 15 million.
const busyRate = 15_000_000 / 3600

func busyPeriod(requests int) time.Duration { return time.Duration(requests) * time.Second / busyRate }

// decodeSuite compares decoders in this process, on logs held in memory.
func decodeSuite(b *bench) {
	for _, name := range []string{"metadata", "mixed", "operators"} {
		log, err := recordings.Unpack(name, "audit.log.gz")
		b.must(err)
		b.compareDecoders("recording "+name, log, 15)
	}
	var log bytes.Buffer
	requests := b.sized(1_000_000)
	_, err := b.generator(fleet.Large()).WriteLog(&log, requests, monthStart().Add(10*time.Minute), busyPeriod(requests))
	b.must(err)
	b.compareDecoders("fleet", log.Bytes(), b.rounds)
}

// compareDecoders lets the contestants take turns, and gives each its best round.
func (b *bench) compareDecoders(name string, log []byte, rounds int) {
	events, decoder := 0, audit.NewDecoder()
	contestants := []struct {
		name string
		work func()
	}{
		{"k8s.io/apiserver's codec", func() {
			for line := range bytes.Lines(log) {
				_, _, err := k8saudit.Codecs.UniversalDeserializer().Decode(line, nil, &auditv1.Event{})
				b.must(err)
			}
		}},
		{"kubetoll, decode and attribute", func() { b.decodeAndAttribute(decoder, log) }},
		{"kubetoll, decode alone", func() { b.decodeEach(decoder, log, func(*model.Request) {}) }},
		{"finding the line ends", func() {
			events = 0
			for range bytes.Lines(log) {
				events++
			}
		}},
	}
	best := []float64{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}
	for range rounds {
		for i, contestant := range contestants {
			runtime.GC()
			best[i] = min(best[i], b.cpuOfWork(contestant.work))
		}
	}
	for i, contestant := range contestants {
		show(name+": "+contestant.name, "%10.0f events/CPU-s %6.1f × the codec", float64(events)/best[i], best[0]/best[i])
	}
}

func (b *bench) decodeEach(decoder *audit.Decoder, log []byte, visit func(*model.Request)) {
	var request model.Request
	for line := range bytes.Lines(log) {
		counts, err := decoder.Decode(line, &request)
		b.must(err)
		if counts {
			visit(&request)
		}
	}
}

// decodeAndAttribute goes all the way to usage: payers, modelled sizes, shared reads and causes.
func (b *bench) decodeAndAttribute(decoder *audit.Decoder, log []byte) {
	var run *attribute.Run
	var watches []model.Request
	b.decodeEach(decoder, log, func(request *model.Request) {
		if run == nil {
			hour := request.Ended.Floor(model.Hour)
			run = attribute.NewRun(attribute.Input{Slot: model.Interval{From: hour, To: hour + model.Hour}})
		}
		if !request.IsWatch() {
			run.Add(request)
		} else if request.Stage > model.ResponseStarted {
			watches = append(watches, *request)
		}
	})
	for i := range watches {
		run.Add(&watches[i])
		run.EndWatch(&watches[i])
	}
	usage, _ := run.Conclude()
	rows := 0
	for range usage.Rows {
		rows++
	}
	if rows == 0 {
		b.Fatalf("attribution gave no usage")
	}
}
