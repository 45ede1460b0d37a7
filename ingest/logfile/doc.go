// Package logfile reads audit logs in the shapes that providers and log shippers give them.
// A shape is told by content, never by name.
//
// Four layers compose, and each may hand its result back to an earlier one:
//
//	unpack    compression, archives, UTF-16         unpack.go, tar.go, zip.go, meter.go
//	frame     lines, JSON documents, CSV rows       frame.go, document.go, line.go, csv.go
//	unwrap    a search of each record for events    unwrap.go, record.go
//	convert   events that a table has reshaped      columns.go, paths.go, cells.go, times.go
//	          what one product does differently     shapes.go and a file per product
//
// A Parser runs the layers on one stream. Import runs Parsers on many files at once, and Follow on a
// file that grows.
package logfile
