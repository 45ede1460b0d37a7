-- What an inventory from dumps adds. Both run in parallel with `objects`, or are empty.
ALTER TABLE object_counts ADD COLUMN IF NOT EXISTS mean_bytes Array(Int64) CODEC(T64, ZSTD(3));
-- The count is only a lower bound, and says nothing of other namespaces.
ALTER TABLE object_counts ADD COLUMN IF NOT EXISTS partial Array(Bool) CODEC(ZSTD(3));
