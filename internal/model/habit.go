package model

// Habit is a group of like requests from one caller.
type Habit struct {
	// Caller and Call are those of one of the requests.
	Caller *Caller
	Call   *Call
	Class  CallerClass
	// Payer is the namespace charged, or a bucket.
	Payer                        string
	Namespace, Name              string
	LabelSelector, FieldSelector string
	// Code is the status that every request failed with, or zero.
	Code        uint16
	Requests    int64
	First, Last Micros
	// Minutes is how many clock minutes hold a request.
	Minutes int64
	// Replicas is how many copies of the caller can be told apart, by their node, their user agent or sessions that overlap.
	Replicas int64
}

// CollectionHabit is how a caller lists and watches one collection. Its Requests are the first pages of lists.
type CollectionHabit struct {
	Habit
	// LaterPages continue a list. Unpaged counts the lists that were answered in one piece, however long.
	LaterPages, Unpaged int64
	// ShortWatches are the Watches that ended within HabitFilter.ShortWatch.
	Watches, ShortWatches int64
	// Moments are the seconds in which lists began, in order.
	Moments []Moment
}

// Moment counts the requests of one second.
type Moment struct {
	At       Micros
	Requests int64
}

// LoadHabit is a caller's requests over time.
type LoadHabit struct {
	Habit
	// History and Recent count the requests in consecutive steps of HabitFilter.Step, oldest first.
	History, Recent []int64
}

// HabitFilter is what a habit must reach to be worth judging. The store applies it, so that few rows travel.
type HabitFilter struct {
	Window Interval
	// Users, unless nil, are the only ones to look at. Calls to deprecated APIs are found whoever made them.
	Users []EarlierUser
	// Aliases, unless empty, tell callers apart in place of their logged names. Each CallerCount.Key counts as its value, or as itself.
	Aliases map[uint64]uint64
	// Repeats is the least number of requests for one object, or of failures.
	Repeats int64
	// Lists is the least number of lists, of which most had no watch to follow them.
	Lists int64
	// Restarts is the least number of watches that ended within ShortWatch.
	Restarts   int64
	ShortWatch Micros
	// Clients are the programs that the control plane's user agents name.
	Clients []string
	// Load is counted in HistorySteps and then RecentSteps, of which the last ends at StepsEnd.
	StepsEnd, Step            Micros
	HistorySteps, RecentSteps int
	// Surge is the least number of requests in the busiest recent step, which must also double the history's busiest.
	Surge int64
}

// EarlierUser is one that the newest part of a window tells too little of.
type EarlierUser struct {
	// Name is the stable one, and Logged are the users in its requests.
	Name   string
	Logged []string
	// Busy is false if it did so little that only its lists and watches can be a habit.
	Busy bool
}

// Habits is what one cluster's callers kept doing during a window.
type Habits struct {
	// Objects are gets and writes of one object, and failures of one kind.
	Objects     []Habit
	Collections []CollectionHabit
	// Deprecated are calls to deprecated APIs, and Claims are calls under a control-plane user agent.
	Deprecated, Claims []Habit
	Loads              []LoadHabit
}

// Each visits every habit.
func (h *Habits) Each(visit func(*Habit)) {
	for _, habits := range [][]Habit{h.Objects, h.Deprecated, h.Claims} {
		for i := range habits {
			visit(&habits[i])
		}
	}
	for i := range h.Collections {
		visit(&h.Collections[i].Habit)
	}
	for i := range h.Loads {
		visit(&h.Loads[i].Habit)
	}
}

// Extent is the time from a cluster's first request to its last.
type Extent struct {
	Cluster string
	Interval
}
