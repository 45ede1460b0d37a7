package record

import "github.com/kubetoll/kubetoll/internal/model"

func validSpan(span model.Span) bool { return storable(span.Start, span.End) && span.WireBytes >= 0 }

func writeSpans(w *sectionWriter, spans []model.Span) {
	var previous model.Micros
	for _, span := range spans {
		w.id(span.ID)
		w.int(int64(span.Start - previous))
		w.int(int64(span.End - span.Start))
		w.int(span.WireBytes)
		w.invalid = w.invalid || !validSpan(span)
		previous = span.Start
	}
}

func readSpans(in *sectionReader, spans []model.Span) {
	var previous model.Micros
	for i := range spans {
		span := &spans[i]
		span.ID = in.id()
		span.Start = previous + model.Micros(in.int())
		span.End = span.Start + model.Micros(in.int())
		span.WireBytes = in.int()
		previous = span.Start
		in.broken = in.broken || !validSpan(*span)
	}
}

func writeRejects(w *sectionWriter, rejects []model.Reject) {
	for _, reject := range rejects {
		w.string(reject.Place)
		w.string(reject.Reason)
		w.string(reject.Event)
		w.string(reject.Offsets.Topic)
		w.int(int64(reject.Offsets.Partition))
		w.int(reject.Offsets.From)
		w.int(reject.Offsets.To)
		var expired uint64
		if reject.Expired {
			expired = 1
		}
		w.uint(expired)
	}
}

func readRejects(in *sectionReader, rejects []model.Reject) {
	for i := range rejects {
		rejects[i] = model.Reject{
			Place: in.string(), Reason: in.string(), Event: in.string(),
			Offsets: model.Offsets{Topic: in.string(), Partition: int(in.int()), From: in.int(), To: in.int()},
			Expired: in.uint() != 0,
		}
	}
}

func writeProgress(w *sectionWriter, notes []model.Progress) {
	for _, note := range notes {
		w.string(note.Queue)
		w.int(int64(note.At))
		w.int(int64(note.Drained))
		w.int(note.Waiting)
	}
}

func readProgress(in *sectionReader, notes []model.Progress) {
	for i := range notes {
		notes[i] = model.Progress{Queue: in.string(), At: model.Micros(in.int()), Drained: model.Micros(in.int()), Waiting: in.int()}
	}
}

func writeRefused(w *sectionWriter, refused []model.RefusedPosts) {
	for _, posts := range refused {
		w.string(posts.Cluster)
		w.int(int64(posts.Status))
		w.int(posts.Posts)
		w.int(int64(posts.At))
		w.string(posts.Reason)
		w.string(posts.Sender)
	}
}

func readRefused(in *sectionReader, refused []model.RefusedPosts) {
	for i := range refused {
		refused[i] = model.RefusedPosts{
			Cluster: in.string(), Status: int(in.int()), Posts: in.int(), At: model.Micros(in.int()), Reason: in.string(), Sender: in.string(),
		}
	}
}
