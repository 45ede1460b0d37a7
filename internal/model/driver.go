package model

import (
	"slices"
	"unsafe"

	"github.com/shopspring/decimal"
)

// Driver is what a pool of the bill is divided by.
type Driver string

// The drivers. A new one takes a name here, a field of Quantities, a row of DriverTable and a migration.
const (
	RequestsDriver    Driver = "api_requests"
	BytesDriver       Driver = "api_bytes"
	WritesDriver      Driver = "etcd_writes"
	StorageDriver     Driver = "etcd_storage"
	SchedulingsDriver Driver = "schedulings"
	ReconcilesDriver  Driver = "reconciles"
	CPUDriver         Driver = "api_cpu"
	AuditDriver       Driver = "audit_bytes"
)

// Quantities are amounts of the drivers: one int64 for each row of DriverTable, in its order.
type Quantities struct {
	// Requests is in millionths of a request.
	Requests    int64
	Bytes       int64
	Writes      int64
	ByteHours   int64
	Schedulings int64
	Reconciles  int64
	// CPUMicros is the CPU time of the apiserver and etcd, in microseconds.
	CPUMicros int64
	// AuditBytes is the length of the requests' audit events, at all stages.
	AuditBytes int64
}

// DriverSpec is all that varies by driver.
type DriverSpec struct {
	Driver Driver
	// Title names it on a page.
	Title string
	// Unit is what it counts, and FocusUnit the same as FOCUS spells it.
	Unit, FocusUnit string
	// Measure says how to print an amount, and Suffix follows that.
	Measure MeasureUnit
	Suffix  string
	// Field names it in JSON, CSV and the SQL views, where it is in whole units.
	Field string
	// Column names it in the tables. There and in Quantities, its last Decimals digits are a fraction of the unit.
	Column   string
	Decimals int32
	// FixedWeight is its pool's weight under the fixed method. It is 0 for a new driver, so that no bill moves.
	FixedWeight int64
	// MeasuredWeight is the percentage that it keeps under the measured method, whatever the components use.
	MeasuredWeight int64
}

// DriverTable defines the drivers. Columns, sums, pools, reports and exports follow from it.
func DriverTable() [DriverCount]DriverSpec {
	return [...]DriverSpec{
		{
			Driver: RequestsDriver, Title: "API requests", Unit: "requests", FocusUnit: "Requests", Measure: InCount,
			Field: "requests", Column: "request_millionths", Decimals: 6, FixedWeight: 25,
		},
		{
			Driver: BytesDriver, Title: "Response bytes", Unit: "bytes", FocusUnit: "B", Measure: InBytes,
			Field: "response_bytes", Column: "bytes", FixedWeight: 30, MeasuredWeight: 5,
		},
		{
			Driver: WritesDriver, Title: "etcd writes", Unit: "writes", FocusUnit: "Writes", Measure: InCount,
			Field: "etcd_writes", Column: "writes", FixedWeight: 15,
		},
		{
			Driver: StorageDriver, Title: "etcd storage", Unit: "byte-hours", FocusUnit: "B-Hours", Measure: InBytes, Suffix: "·h",
			Field: "etcd_byte_hours", Column: "byte_hours", FixedWeight: 10, MeasuredWeight: 5,
		},
		{
			Driver: SchedulingsDriver, Title: "Schedulings", Unit: "bindings", FocusUnit: "Bindings", Measure: InCount,
			Field: "schedulings", Column: "schedulings", FixedWeight: 10,
		},
		{
			Driver: ReconcilesDriver, Title: "Reconciles", Unit: "writes", FocusUnit: "Writes", Measure: InCount,
			Field: "reconciles", Column: "reconciles", FixedWeight: 10,
		},
		{
			Driver: CPUDriver, Title: "API CPU", Unit: "CPU-seconds", FocusUnit: "Core-Seconds", Measure: InSeconds,
			Field: "cpu_seconds", Column: "cpu_micros", Decimals: 6,
		},
		{
			Driver: AuditDriver, Title: "Audit log", Unit: "bytes", FocusUnit: "B", Measure: InBytes,
			Field: "audit_bytes", Column: "audit_bytes",
		},
	}
}

// DriverCount is how many drivers there are.
const DriverCount = int(unsafe.Sizeof(Quantities{}) / unsafe.Sizeof(int64(0)))

// Drivers lists the drivers in the table's order.
func Drivers() (drivers [DriverCount]Driver) {
	for d, spec := range DriverTable() {
		drivers[d] = spec.Driver
	}
	return drivers
}

// Index is the driver's place in the table, or -1 on a line that no driver explains.
func (d Driver) Index() int {
	drivers := Drivers()
	return slices.Index(drivers[:], d)
}

// Spec is the driver's row of the table. A line that no driver explains counts hours.
func (d Driver) Spec() DriverSpec {
	if at := d.Index(); at >= 0 {
		return DriverTable()[at]
	}
	return DriverSpec{Driver: d, Title: string(d), Unit: "hours", FocusUnit: "Hours", Measure: InCount}
}

// Unit names what the driver counts.
func (d Driver) Unit() string { return d.Spec().Unit }

// InUnits turns an amount as Quantities holds it into whole units.
func (s DriverSpec) InUnits(amount int64) decimal.Decimal { return decimal.New(amount, -s.Decimals) }

// Amounts gives the fields themselves, in the table's order. It copies nothing, since each row of usage goes through it.
func (q *Quantities) Amounts() *[DriverCount]int64 { return (*[DriverCount]int64)(unsafe.Pointer(q)) }

// ByDriver is a copy of Amounts.
func (q Quantities) ByDriver() [DriverCount]int64 { return *q.Amounts() }

// Of is one driver's quantity in whole units. It is zero for a line that no driver explains.
func (q Quantities) Of(driver Driver) decimal.Decimal {
	at := driver.Index()
	if at < 0 {
		return decimal.Zero
	}
	return DriverTable()[at].InUnits(q.Amounts()[at])
}

// Add adds other to q.
func (q *Quantities) Add(other Quantities) {
	sums := q.Amounts()
	for d, amount := range other.Amounts() {
		sums[d] += amount
	}
}
